"""Judges: the questions put to them, how each kind answers, and the verdicts."""
