"""Everything that decides D2L-small's weights. The defaults made the shipped file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    base_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
    front_end_model: str = (
        "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    )
    max_tokens: int = 128
    """How much of each paper the front end reads."""
    channels: int = 128
    rank: int = 2
    bias_rank: int = 8
    steps: int = 800
    tokens_per_step: int = 1024
    learning_rate: float = 6e-3
    rarity: float = 0.5
    """A target token's loss is weighted by its unigram surprisal to this power."""
    repetition: tuple[float, float] = (1.0, 4.0)
    """The weight of the loss on wrongly repeating a content token, before and as the rate falls."""
    strength: float = 1.2
    """Multiplies the document's part of the finished adapter, for more specific greedy answers."""
    seed: int = 0
