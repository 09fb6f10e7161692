"""Labels, search and vectors for a user's own papers, outside the workflow but on its store."""
