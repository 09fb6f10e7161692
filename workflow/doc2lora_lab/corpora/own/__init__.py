"""A user's own papers."""
