"""How good the labels and the search of one's own papers are. docs/results.md has the scores."""
