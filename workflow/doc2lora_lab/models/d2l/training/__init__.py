"""How D2L-small is made: its text, tasks, starting point, training loop and evaluation."""
