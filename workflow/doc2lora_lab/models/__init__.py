"""Models behind three small protocols. Imports neither Snakemake, DuckDB nor pydantic."""
