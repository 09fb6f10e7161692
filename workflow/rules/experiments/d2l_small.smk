# Retraining D2L-small. Not part of `all`, which uses the weights shipped in the package.

from doc2lora_lab.models.d2l.training.recipe import Recipe
from doc2lora_lab.settings.hypernetwork import SCORER as CARD_SCORER

PUBMED = WHEEL.format(name="pubmed")
TRAINING_MODELS = f"{RUN}/hypernetwork/models.json"
TRAINED = f"{RUN}/hypernetwork/d2l-small.safetensors"
EVALUATION = f"{RUN}/hypernetwork/evaluation.json"


use rule step as fetch_hypernetwork_models with:
    input:
        stamp=stamps.once(
            "experiments.d2l_small.training.fetch_models",
            track_code=False,
            names=[Recipe.base_model, Recipe.front_end_model, CARD_SCORER],
        ),
    output:
        record=TRAINING_MODELS,
    log:
        f"{LOGS}/fetch_hypernetwork_models.log",
    localrule: True


# It takes hours, so only a change of its settings repeats it.
use rule model_step as train_hypernetwork with:
    input:
        ancient(TRAINING_MODELS),
        stamp=stamps.once(
            "experiments.d2l_small.training.train",
            track_code=False,
            recipe=settings.hypernetwork.recipe(),
            device=settings.device,
        ),
        pubmed_wheel=ancient(PUBMED),
        default_wheel=ancient(MOTOR_LEARNING),
    output:
        weights=TRAINED,
    log:
        f"{LOGS}/train_hypernetwork.log",
    threads: directives.threads(side_by_side=1)


use rule model_step as evaluate_hypernetwork with:
    input:
        stamp=stamps.once(
            "experiments.d2l_small.training.evaluate",
            scorer=CARD_SCORER,
            max_tokens=settings.hypernetwork.recipe().max_tokens,
            device=settings.device,
        ),
        pubmed_wheel=PUBMED,
        default_wheel=MOTOR_LEARNING,
        weights=TRAINED,
    output:
        report=EVALUATION,
    log:
        f"{LOGS}/evaluate_hypernetwork.log",
    threads: directives.threads(side_by_side=1)
