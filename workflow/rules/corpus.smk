# Raw files to canonical tables, with one rule per kind of source.

CORPUS = f"{RUN}/corpora/{{corpus}}/corpus.json"
CREDIT = f"{RUN}/attribution/{{corpus}}.md"
WHEEL = f"{RUN}/downloads/{{name}}.json"
MOTOR_LEARNING = WHEEL.format(name="motor_learning")
S2AND_FILE = f"{RUN}/downloads/s2and/{{subset}}/{{kind}}.json"
CORPORA = settings.active_corpora()


use rule step as download_wheel with:
    input:
        stamp=stamps.once("stages.downloads.wheel"),
    output:
        receipt=WHEEL,
    log:
        f"{LOGS}/download_wheel/{{name}}.log",
    localrule: True


use rule step as read_motor_learning with:
    input:
        stamp=stamps.once("stages.corpus.read_motor_learning"),
        wheel=MOTOR_LEARNING,
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("motor_learning")),


use rule step as read_table with:
    input:
        stamp=source_stamps("stages.corpus.read_table", "table"),
        tables=own_tables,
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("table")),


use rule step as download_s2and with:
    input:
        stamp=stamps.each(
            "stages.downloads.s2and",
            "subset",
            {s.subset: {"url": s.url} for s in sources_of("s2and").values() if not s.folder},
        ),
    output:
        receipt=S2AND_FILE,
    log:
        f"{LOGS}/download_s2and/{{subset}}_{{kind}}.log",
    wildcard_constraints:
        subset=one_of(s.subset for s in sources_of("s2and").values() if not s.folder),
    localrule: True


use rule step as read_s2and with:
    input:
        stamp=source_stamps("stages.corpus.read_s2and", "s2and"),
        files=s2and_subset,
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("s2and")),


use rule step as describe_corpora with:
    input:
        stamp=stamps.once(
            "stages.corpus_summaries.describe",
            labels=[corpus.label for corpus in CORPORA.values()],
            published=[corpus.published_counts for corpus in CORPORA.values()],
            skipped=[c.label for name, c in settings.corpora.items() if name not in CORPORA],
        ),
        corpora=expand(CORPUS, corpus=CORPORA),
    output:
        counts=SUMMARY.format(name="corpora"),
        funnels=SUMMARY.format(name="funnels"),
        attribution=ATTRIBUTION,
    log:
        f"{LOGS}/describe_corpora.log",
    localrule: True


# For a target that reads only some of the corpora.
use rule step as read_credit with:
    input:
        stamp=stamps.each(
            "stages.corpus_summaries.credit",
            "corpus",
            {name: {"label": corpus.label} for name, corpus in CORPORA.items()},
        ),
        manifest=CORPUS,
    output:
        attribution=CREDIT,
    log:
        f"{LOGS}/read_credit/{{corpus}}.log",
    localrule: True
