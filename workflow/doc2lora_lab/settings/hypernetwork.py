"""Retraining D2L-small. The defaults made the shipped weights."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from doc2lora_lab.models.d2l.training.recipe import Recipe
from doc2lora_lab.settings.base import Section

SCORER = "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130"


class HypernetworkSettings(Section):
    steps: PositiveInt = Recipe.steps
    learning_rate: PositiveFloat = Recipe.learning_rate
    seed: NonNegativeInt = Recipe.seed

    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump())
