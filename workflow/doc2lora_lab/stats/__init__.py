"""Metrics and their bootstrap."""
