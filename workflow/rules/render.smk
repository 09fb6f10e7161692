# Tables from summaries, and the files of each target.

TABLE = f"{RUN}/tables/{{name}}"


use rule step as render_table with:
    input:
        stamp=stamps.once("stages.render.table", origin=paper.origin()),
        summary=SUMMARY,
    output:
        csv=f"{TABLE}.csv",
        markdown=f"{TABLE}.md",
        latex=f"{TABLE}.tex",
    log:
        f"{LOGS}/render/{{name}}.log",
    localrule: True


TARGETS = {
    **{name: multiext(TABLE.format(name=name), ".csv", ".md", ".tex") for name in outline.TABLES},
    **{name: figure_files(name) for name in outline.FIGURES},
    "report": list(REPORT.values()),
}
