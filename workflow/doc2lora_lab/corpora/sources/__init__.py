"""The public and licensed corpora, each as it is distributed."""
