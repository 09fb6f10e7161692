"""One reader per source, all writing the same canonical tables."""
