"""The retrieval benchmarks: sample the units, then score every method on them."""
