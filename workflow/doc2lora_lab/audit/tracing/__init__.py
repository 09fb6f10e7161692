"""From a table, a figure or one cell back to all that it rests on."""
