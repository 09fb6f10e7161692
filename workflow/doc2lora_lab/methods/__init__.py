"""Requests, their points, and the methods that answer them."""
