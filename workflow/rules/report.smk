# The report. Included after every rule file that adds a table or figure.

from doc2lora_lab.reporting.report import outline
from doc2lora_lab.steps.report_summaries import Entry, publishable

PANELS = [panel for name in FIGURES for panel in outline.panels(name)]
REPORTED = expand(SUMMARY, name=dict.fromkeys([*TABLES, *PANELS]))
MIXERS = {name: METHODS[name].label for name in decoding.methods("mixing")}
MIXTURES = [SUMMARY.format(name="mixtures")] if MIXERS else []
# Not among the summaries, which go into bundles and must quote no paper.
MIXED_TITLES = [f"{RUN}/plans/mixed_titles.json"] if MIXERS and not settings.from_bundle else []


def model_entries():
    for name, space in SPACES.items():
        yield Entry.of("Space", space, MODEL.format(space=name), name == settings.reference_space)
    for name, method in STANDALONE.items():
        yield Entry.of("Text method", method, METHOD_MODEL.format(method=name))
    for name, judge in JUDGES.items():
        yield Entry.of("Judge", judge, JUDGE_MODEL.format(judge=name))


rule describe_run:
    input:
        # An input from outside the summaries, so that a bundle carries the output.
        rules.describe_corpora.output.attribution,
        stamp=stamps.once(
            "report_summaries.describe_run",
            name=settings.name,
            protocol=settings.protocol,
            corpora=[corpus.label for corpus in CORPORA.values()],
            entries=list(model_entries()),
            config=publishable(config),
        ),
        summaries=REPORTED,
    output:
        origins=SUMMARY.format(name="origins"),
    log:
        f"{LOGS}/summarise/origins.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


if MIXTURES:

    rule gather_mixtures:
        input:
            stamp=stamps.once("report_summaries.gather_mixtures", labels=MIXERS),
            scores=rules.score_mixing.output.curves,
        output:
            mixtures=MIXTURES[0],
        log:
            f"{LOGS}/summarise/mixtures.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if MIXED_TITLES:

    rule list_mixed_titles:
        input:
            stamp=stamps.once("report_summaries.list_titles"),
            selection=PAIRS,
        output:
            titles=MIXED_TITLES[0],
        log:
            f"{LOGS}/plan/mixed_titles.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


rule render_report:
    input:
        stamp=stamps.once("report.render", tables=TABLES, templates=outline.templates_digest()),
        summaries=REPORTED,
        figures=[file for name in FIGURES for file in figure_files(name)],
        origins=rules.describe_run.output.origins,
        credit=rules.describe_corpora.output.attribution,
        mixtures=MIXTURES,
        titles=MIXED_TITLES,
    output:
        page=f"{RUN}/report/index.html",
        document=f"{RUN}/report/report.tex",
    log:
        f"{LOGS}/render/report.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP
