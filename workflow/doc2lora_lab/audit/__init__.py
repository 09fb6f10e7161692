"""Checks what a run left on disk against the records of its jobs, and passes results on."""
