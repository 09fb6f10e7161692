"""Expensive artefacts, kept under the hash of what they were made from."""
