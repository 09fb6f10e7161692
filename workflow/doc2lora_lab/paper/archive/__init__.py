"""The archive of results that the paper's authors published, as a source of scores and weights."""
