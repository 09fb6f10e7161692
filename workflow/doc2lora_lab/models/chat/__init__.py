"""Language models that are asked in words, here or at an endpoint."""
