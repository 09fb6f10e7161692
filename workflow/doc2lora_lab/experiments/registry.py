"""Every experiment, in the order of the report."""

from doc2lora_lab.experiments import (
    actpatch,
    d2l_small,
    labeling,
    mixing,
    prompts,
    recipes,
    retrieval,
)
from doc2lora_lab.settings.run import Settings

EXPERIMENTS = [
    retrieval.EXPERIMENT,
    labeling.EXPERIMENT,
    mixing.EXPERIMENT,
    recipes.EXPERIMENT,
    prompts.EXPERIMENT,
    actpatch.EXPERIMENT,
    d2l_small.EXPERIMENT,
]


def question_sets(settings: Settings) -> dict[str, int]:
    """All that the judges are asked, each set with the most questions that it can hold."""
    return {
        name: most
        for experiment in EXPERIMENTS
        for name, most in experiment.question_sets(settings).items()
    }
