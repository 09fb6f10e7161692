# The audit, and building from a bundle. Included after every other rule.

import re

from doc2lora_lab.steps import bundled
from doc2lora_lab.steps.kept_config import keep_config


# With all cores and the lowest priority, it waits for any other target of the same command.
rule audit:
    priority: -1
    localrule: True
    threads: site.cores
    params:
        python=sys.executable,
    shell:
        "{params.python:q} -m doc2lora_lab.cli audit {RUN:q}"


# For the audit, which compares them with the stamps that jobs had.
rule list_stamps:
    localrule: True
    run:
        print(stamps.as_json())


if settings.from_bundle:
    try:
        BUNDLED = bundled.bundled_files(RUN, config)
    except InputError as error:
        sys.exit(f"Error: {error}")
    WHOLE = f"({'|'.join(bundled.FOLDERS)})/.+"
    SINGLE = [re.escape(name) for name in BUNDLED if not re.match(WHOLE, name)]

    # It has no inputs and is preferred to every other rule, so the graph starts at its files.
    rule from_bundle:
        output:
            update(f"{RUN}/{{file}}"),
        wildcard_constraints:
            file="|".join([WHOLE, *SINGLE]),
        localrule: True
        shell:
            "test -e {output:q} || {{ echo 'Error: the bundle lacks' {output:q} >&2; exit 1; }}"

    for other in workflow.rules:
        workflow.ruleorder("from_bundle", other.name)
        # An input written as `rules.NAME.output` is tied to that rule, whatever the order.
        other.dependencies.clear()
