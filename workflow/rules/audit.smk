# The audit, and building from a bundle. Included after every other rule.

import re

from doc2lora_lab.runner import bundled


# With all cores and the lowest priority, it waits for any other target of the same command.
rule audit:
    log:
        f"{LOGS}/audit.log",
    priority: -1
    localrule: True
    threads: GIVEN.cores
    params:
        python=prefix.python(),
        run=RUN,
    shell:
        "({params.python} -m doc2lora_lab.cli audit {params.run:q}) | tee {log:q}"


if settings.from_bundle:
    with exit_on_input_error():
        BUNDLED = bundled.bundled_files(RUN, config)
    WHOLE = f"({'|'.join(bundled.FOLDERS)})/.+"
    SINGLE = [re.escape(name) for name in BUNDLED if not re.match(WHOLE, name)]

    # It has no inputs and is preferred to every other rule, so the graph starts at its files.
    # An input written as `rules.NAME.output` would be tied to that rule, so none is.
    rule from_bundle:
        output:
            update(f"{RUN}/{{file}}"),
        wildcard_constraints:
            file="|".join([WHOLE, *SINGLE]),
        localrule: True
        shell:
            "test -e {output:q} || {{ echo 'Error: the bundle lacks' {output:q} >&2; exit 1; }}"

    snakemake_internals.prefer_rules(workflow, "from_bundle")
