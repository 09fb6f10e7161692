# Tables from summaries, and the files of each target.

from doc2lora_lab.stages import render

ORIGIN = paper.origin()
TABLE = f"{RUN}/tables/{{name}}"


use rule step as render_table with:
    input:
        stamp=stamps.once("stages.render.table", origin=ORIGIN),
        summary=SUMMARY,
    output:
        csv=report(f"{TABLE}.csv", CAPTION, "Tables", labels={"name": "{name}"}),
        markdown=f"{TABLE}.md",
        latex=f"{TABLE}.tex",
        tabular=f"{MANUSCRIPT}/{{name}}.tex",
        numbers=f"{MANUSCRIPT}/{{name}}-numbers.tex",
    log:
        f"{LOGS}/render/{{name}}.log",
    wildcard_constraints:
        name=one_of(outline.TABLES),
    localrule: True
    params:
        caption=lambda wildcards, input: render.caption(ORIGIN, input.summary),


TARGETS = {
    **{name: multiext(TABLE.format(name=name), ".csv", ".md", ".tex") for name in outline.TABLES},
    **{name: figure_files(name) for name in outline.FIGURES},
    "report": list(REPORT.values()),
}
