"""`compare`: a paper's tables on the user's corpus, as a report."""
