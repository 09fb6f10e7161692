"""Decoding between two papers: mixing curves, their paraphrases, and recipes."""
