"""Runs one job: `python -m doc2lora_lab.runner STAMP FILES`.

The stamp names the step and holds its settings; FILES is the JSON of the rule's named inputs,
outputs and wildcards. Both are converted to the types that the step's parameters declare.
A job whose FILES say which are its outputs, as a rule's do, leaves a record for the audit.
"""

import importlib
import inspect
import json
import os
import sys
from pathlib import Path

from pydantic import validate_call

from doc2lora_lab.errors import exit_on_input_error
from doc2lora_lab.models.revisions import holding
from doc2lora_lab.runner.kept_config import KEPT_REVISIONS
from doc2lora_lab.runner.provenance import Recorder
from doc2lora_lab.runner.supervision import supervised
from doc2lora_lab.store.files import read_json


def main(stamp: str, files: str) -> None:
    # Jobs share one terminal and keep logs, where progress bars are unreadable.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    job, given = read_json(Path(stamp)), json.loads(files)
    module, _, name = job["step"].rpartition(".")
    step = getattr(importlib.import_module(f"doc2lora_lab.{module}"), name)
    parameters = inspect.signature(step).parameters
    wildcards = {key: value for key, value in given["wildcards"].items() if key in parameters}
    device, commits = job["settings"].get("device"), Path(stamp).parent.parent / KEPT_REVISIONS
    with exit_on_input_error(), supervised(device) as chosen, holding({}, commits):
        recorder = Recorder(Path(stamp), given) if "outputs" in given else None
        validate_call(step)(**wildcards | job["settings"] | chosen | given["files"])
        if recorder:
            recorder.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
