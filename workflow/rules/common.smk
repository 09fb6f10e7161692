# The checked settings, and the two rules that all others are made from.

from doc2lora_lab.errors import InputError, exit_on_input_error
from doc2lora_lab.experiments.registry import EXPERIMENTS
from doc2lora_lab.report import outline
from doc2lora_lab.runner.layout import RESULTS, require_results
from doc2lora_lab.runner.stamps import Stamps
from doc2lora_lab.runner.supervision import ECHO, GIVEN_GPU
from doc2lora_lab.scheduling.directives import Directives
from doc2lora_lab.settings.config_files import refuse_misreadings
from doc2lora_lab.settings.loading import extended, load_settings, require_inputs

with exit_on_input_error():
    for config_file in GIVEN.config_files:
        refuse_misreadings(config_file)
    # The run keeps the whole config, so a later edit of the one that it extends cannot reach it.
    config.update(extended(config))
    settings = load_settings(config)
    require_inputs(settings)
    require_results()

RUN = f"{RESULTS}/{settings.name}"
LOGS = f"{RUN}/logs"
SUMMARY = f"{RUN}/summaries/{{name}}.json"
MANUSCRIPT = f"{RUN}/manuscript"
CAPTION = f"{workflow.current_basedir}/caption.rst"
ATTRIBUTION = f"{RUN}/ATTRIBUTION.md"

stamps = Stamps(f"{RUN}/stamps", prefix.path)
directives = Directives(settings, stamps, prefix, workflow)


include: "functions.smk"


wildcard_constraints:
    **dict.fromkeys(["corpus", "space", "variant", "name"], r"[A-Za-z0-9][\w-]*"),
    part=r"\d+",


# A rule made from this one has an input named `stamp`, which names a Python function: its step.
# The step's arguments are the stamp's settings, and the rule's named inputs and outputs.
rule step:
    log:
        f"{LOGS}/step.log",
    priority: directives.priority()
    resources:
        **directives.resources(),
    params:
        python=prefix.python(),
        stamp=lambda wildcards, input: input.stamp.removeprefix(prefix.path),
        files=stamps.files_of,
    shell:
        "(export %s={resources.needs_gpu};"
        " {params.python} -m doc2lora_lab.runner {params.stamp:q} {params.files:q}) 2>&1"
        " | tee {log:q} 3>/dev/null >&${{%s:-2}}" % (GIVEN_GPU, ECHO)


# For a step that runs a model. It has the setting `device`, and gets a GPU if it has work left.
# On few cores, two models side by side finish sooner than one after the other.
use rule step as model_step with:
    threads: directives.threads(side_by_side=2)
    resources:
        **directives.resources(runs_model=True),
