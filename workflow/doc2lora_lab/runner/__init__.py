"""How a rule runs a step: its stamp, its entry point, its locks and its job record."""
