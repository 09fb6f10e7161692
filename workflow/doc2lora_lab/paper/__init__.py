"""What the paper published, and how a run stands to it."""
