"""The spaces that the paper sets beside Doc-to-LoRA."""
