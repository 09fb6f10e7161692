"""Files as people save them: tables, lists, dates and texts."""
