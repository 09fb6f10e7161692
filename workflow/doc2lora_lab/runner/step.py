"""Runs one job's step.

The stamp names the step and holds its settings; `files` is the JSON of the rule's named inputs,
outputs and wildcards. Both are converted to the types that the step's parameters declare.
A job whose `files` say which are its outputs, as a rule's do, leaves a record for the audit.
"""

import importlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path

from pydantic import validate_call

from doc2lora_lab.errors import exit_on_input_error
from doc2lora_lab.models.revisions import holding
from doc2lora_lab.runner.kept_config import KEPT_REVISIONS
from doc2lora_lab.runner.provenance import Recorder
from doc2lora_lab.runner.supervision import supervised
from doc2lora_lab.store.code import pin_loaded_code
from doc2lora_lab.store.files import read_json


def resolve(step: str) -> Callable[..., None]:
    module, _, name = step.rpartition(".")
    function = getattr(importlib.import_module(f"doc2lora_lab.{module}"), name)
    pin_loaded_code()
    return function


def run_step(stamp: str, files: str) -> None:
    job, given = read_json(Path(stamp)), json.loads(files)
    step = resolve(job["step"])
    parameters = inspect.signature(step).parameters
    wildcards = {key: value for key, value in given["wildcards"].items() if key in parameters}
    device, commits = job["settings"].get("device"), Path(stamp).parent.parent / KEPT_REVISIONS
    with exit_on_input_error(), supervised(device) as chosen, holding({}, commits):
        recorder = Recorder(Path(stamp), given) if "outputs" in given else None
        validate_call(step)(**wildcards | job["settings"] | chosen | given["files"])
        if recorder:
            recorder.finish()
