# The checked settings, and how a rule calls a step.

import shlex
import sys

from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.config_files import refuse_repeated_keys
from doc2lora_lab.settings.loading import load_settings, require_inputs
from doc2lora_lab.steps.benchmark_plan import BenchmarkPlan
from doc2lora_lab.steps.layout import DOWNLOADS, RESULTS
from doc2lora_lab.steps.site import Site
from doc2lora_lab.steps.stamps import Stamps, files_of
from doc2lora_lab.steps.supervision import GIVEN_GPU

try:
    for config_file in workflow.overwrite_configfiles:
        refuse_repeated_keys(config_file)
    settings = load_settings(config)
    require_inputs(settings)
except InputError as error:
    sys.exit(f"Error: {error}")

plan = BenchmarkPlan(settings)
RUN = f"{RESULTS}/{settings.name}"
LOGS = f"{RUN}/logs"
stamps = Stamps(f"{RUN}/stamps")

# Each rule file adds the names of its tables and figures. A table is rendered from its SUMMARY.
TABLES = []
FIGURES = []
SUMMARY = f"{RUN}/summaries/{{name}}.json"

# The step receives the stamp's settings and the rule's named inputs and outputs as arguments.
STEP = (
    f"{GIVEN_GPU}={{resources.needs_gpu}} {shlex.quote(sys.executable)}"
    + " -m doc2lora_lab.steps {input.stamp:q} {params.files:q} 2>&1 | tee {log:q} >&2"
)

site = Site.of(settings, workflow)
# On few cores, two models side by side finish sooner than one after the other.
MODEL_THREADS = site.threads(side_by_side=2)


wildcard_constraints:
    **dict.fromkeys(["corpus", "space", "variant", "name"], r"[A-Za-z0-9][\w-]*"),
    part=r"\d+",


def figure_files(name):
    return multiext(f"{RUN}/figures/{name}", ".pdf", ".png")
