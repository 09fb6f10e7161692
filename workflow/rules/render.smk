# Tables from summaries, and the files of each target.

TABLE = f"{RUN}/tables/{{name}}"


rule render_table:
    input:
        stamp=stamps.once("render.table", comparable=bool(paper.compared_tables())),
        summary=SUMMARY,
    output:
        csv=f"{TABLE}.csv",
        markdown=f"{TABLE}.md",
        latex=f"{TABLE}.tex",
    log:
        f"{LOGS}/render/{{name}}.log",
    priority: 2
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


TARGETS = {
    **{name: multiext(TABLE.format(name=name), ".csv", ".md", ".tex") for name in TABLES},
    **{name: figure_files(name) for name in FIGURES},
    "report": rules.render_report.output,
}


def target(files, uses_corpora=True):
    credit = [rules.describe_corpora.output.attribution] if uses_corpora else []
    return [*files, *credit, *stamps.all()]
