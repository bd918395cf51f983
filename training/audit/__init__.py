"""Could a model score well on this corpus without listening to the speech?"""
