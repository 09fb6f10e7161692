"""The jobs that experiments share: read corpora, fetch, embed, fit, generate, assess and judge."""
