"""The spaces, methods and judges that a config can name."""
