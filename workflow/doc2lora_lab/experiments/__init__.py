"""One folder for each of the paper's experiments. `registry` lists them."""
