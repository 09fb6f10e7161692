"""The comparison with a patched hidden state (appendix E)."""
