# The report.

from doc2lora_lab.report.origins import Entry, publishable

REPORT = {"page": f"{RUN}/report/index.html", "document": f"{RUN}/report/report.tex"}
PANELS = [panel for figure in outline.FIGURES.values() for panel in figure.panels]
REPORTED = expand(SUMMARY, name=dict.fromkeys([*outline.TABLES, *PANELS]))
MIXERS = {name: METHODS[name].label for name in mixing.methods}
MIXTURES = [SUMMARY.format(name="mixtures")] if MIXERS else []
# Not among the summaries, which go into bundles and must quote no paper.
MIXED_TITLES = [f"{RUN}/plans/mixed_titles.json"] if MIXERS and settings.reads_corpora else []


use rule step as describe_run with:
    input:
        # An input from outside the summaries, so that a bundle carries the output.
        ATTRIBUTION,
        # The report names their checksums.
        local_model_files,
        stamp=stamps.once(
            "report.origins.describe_run",
            name=settings.name,
            protocol=settings.protocol,
            corpora=[corpus.label for corpus in CORPORA.values()],
            entries=list(model_entries()),
            from_archive=settings.archive.scores,
            config=publishable(config),
        ),
        summaries=REPORTED,
    output:
        origins=SUMMARY.format(name="origins"),
    log:
        f"{LOGS}/summarise/origins.log",
    localrule: True


if MIXTURES:

    use rule step as gather_mixtures with:
        input:
            stamp=stamps.once("report.origins.gather_mixtures", labels=MIXERS),
            scores=DECODE_SCORES.format(scores="mixing/curves"),
        output:
            mixtures=MIXTURES[0],
        log:
            f"{LOGS}/summarise/mixtures.log",
        localrule: True


if MIXED_TITLES:

    use rule step as list_mixed_titles with:
        input:
            stamp=stamps.once("report.origins.list_titles"),
            selection=PAIRS,
        output:
            titles=MIXED_TITLES[0],
        log:
            f"{LOGS}/plan/mixed_titles.log",
        localrule: True


use rule step as render_report with:
    input:
        stamp=stamps.once(
            "report.render.render", tables=outline.TABLES, templates=outline.templates_digest()
        ),
        summaries=REPORTED,
        files=expand(f"{RUN}/tables/{{name}}.{{kind}}", name=outline.TABLES, kind=["csv", "tex"]),
        figures=[file for name in outline.FIGURES for file in figure_files(name)],
        origins=SUMMARY.format(name="origins"),
        credit=ATTRIBUTION,
        mixtures=MIXTURES,
        titles=MIXED_TITLES,
    output:
        **REPORT,
    log:
        f"{LOGS}/render/report.log",
    localrule: True
