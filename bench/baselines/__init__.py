"""Choosing the default run's text baselines."""
