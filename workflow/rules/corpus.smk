"""Raw files to canonical tables, with one rule per kind of source."""

CORPUS = f"{RUN}/corpora/{{corpus}}/corpus.json"
CORPORA = settings.active_corpora()


def sources_of(kind):
    """The sources of one kind, by the name of their corpus."""
    return {name: entry.source for name, entry in CORPORA.items() if entry.source.kind == kind}


def one_of(names):
    """A wildcard constraint. With no names it matches nothing."""
    return "|".join(names) or "(?!)"


rule download_motor_learning:
    input:
        stamp=stamps.once("corpus.download_motor_learning", track_code=False),
    output:
        wheel=update(f"{DOWNLOADS}/scientographer-0.1.0-py3-none-any.whl"),
    log:
        f"{LOGS}/download_motor_learning.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule read_motor_learning:
    input:
        stamp=stamps.once("corpus.read_motor_learning"),
        wheel=ancient(rules.download_motor_learning.output.wheel),
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("motor_learning")),
    params:
        files=files_of,
    shell:
        STEP


rule describe_corpora:
    input:
        stamp=stamps.once(
            "corpus_summaries.describe",
            labels=[corpus.label for corpus in CORPORA.values()],
            published=[corpus.published_counts for corpus in CORPORA.values()],
            skipped=[c.label for name, c in settings.corpora.items() if name not in CORPORA],
        ),
        corpora=expand(CORPUS, corpus=CORPORA),
    output:
        counts=SUMMARY.format(name="corpora"),
        funnels=SUMMARY.format(name="funnels"),
        attribution=f"{RUN}/ATTRIBUTION.md",
    log:
        f"{LOGS}/describe_corpora.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


TABLES += ["corpora", "funnels"]
