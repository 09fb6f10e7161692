# Retraining D2L-small. Not part of `all`, which uses the weights shipped in the package.

from doc2lora_lab.models.d2l.training.recipe import Recipe
from doc2lora_lab.settings.hypernetwork import SCORER


rule download_pubmed:
    input:
        stamp=stamps.once("hypernetwork.download_pubmed", track_code=False),
    output:
        wheel=update(f"{DOWNLOADS}/pubmed_parser-0.5.1-py3-none-any.whl"),
    log:
        f"{LOGS}/download_pubmed.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule fetch_hypernetwork_models:
    input:
        stamp=stamps.once(
            "hypernetwork.fetch_models",
            track_code=False,
            names=[Recipe.base_model, Recipe.front_end_model, SCORER],
        ),
    output:
        record=f"{RUN}/hypernetwork/models.json",
    log:
        f"{LOGS}/fetch_hypernetwork_models.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule train_hypernetwork:
    input:
        ancient(rules.fetch_hypernetwork_models.output.record),
        stamp=stamps.once(
            "hypernetwork.train",
            track_code=False,
            recipe=settings.hypernetwork.recipe(),
            device=settings.device,
        ),
        pubmed_wheel=ancient(rules.download_pubmed.output.wheel),
        default_wheel=ancient(rules.download_motor_learning.output.wheel),
    output:
        weights=f"{RUN}/hypernetwork/d2l-small.safetensors",
    log:
        f"{LOGS}/train_hypernetwork.log",
    threads: site.threads(side_by_side=1)
    params:
        files=files_of,
    shell:
        STEP


rule evaluate_hypernetwork:
    input:
        stamp=stamps.once(
            "hypernetwork.evaluate",
            scorer=SCORER,
            max_tokens=settings.hypernetwork.recipe().max_tokens,
            device=settings.device,
        ),
        pubmed_wheel=ancient(rules.download_pubmed.output.wheel),
        default_wheel=ancient(rules.download_motor_learning.output.wheel),
        weights=rules.train_hypernetwork.output.weights,
    output:
        report=f"{RUN}/hypernetwork/evaluation.json",
    log:
        f"{LOGS}/evaluate_hypernetwork.log",
    threads: site.threads(side_by_side=1)
    params:
        files=files_of,
    shell:
        STEP
