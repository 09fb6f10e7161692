"""The report: all of a run as one page, and as one LaTeX document."""
