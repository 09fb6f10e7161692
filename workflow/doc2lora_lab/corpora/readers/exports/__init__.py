"""What databases and reference managers export, turned into the columns of a table of papers."""
