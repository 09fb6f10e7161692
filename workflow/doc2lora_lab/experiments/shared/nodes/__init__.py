"""The nodes of a topic hierarchy: their members, and how their labels are scored."""
