"""The decoding experiments, each a planner of requests and a scorer of texts."""
