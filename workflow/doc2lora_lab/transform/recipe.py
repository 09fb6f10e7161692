"""Everything besides its data that decides a trained g_θ."""

from dataclasses import dataclass

VERSION = 1
"""Raised when a change in the training should retrain stored transforms."""


@dataclass(frozen=True)
class Recipe:
    steps: int = 8000
    batch_size: int = 256
    learning_rate: float = 1e-3
    epsilon: float = 1e-8
    temperature: float = 0.05
    seed: int = 0
    average_layers: bool = False
