"""Retraining D2L-small. The defaults made the shipped weights."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from doc2lora_lab.models.d2l.training.recipe import Recipe
from doc2lora_lab.settings.base import Section

SCORER = "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130"


class HypernetworkSettings(Section):
    steps: PositiveInt = Recipe.steps
    """The number of training steps."""
    learning_rate: PositiveFloat = Recipe.learning_rate
    """The highest learning rate."""
    seed: NonNegativeInt = Recipe.seed
    """The seed of the weights and of the order of the papers."""

    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump())
