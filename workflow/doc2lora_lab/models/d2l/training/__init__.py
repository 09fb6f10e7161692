"""How D2L-small is made: its text, tasks, starting point and training loop."""
