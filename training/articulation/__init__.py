"""The articulation recipe: an acoustic model of phones, then a verdict model on its evidence."""
