"""Pairs of papers, and the curves of what is decoded between them."""
