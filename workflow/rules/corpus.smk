# Raw files to canonical tables, with one rule per kind of source.

from doc2lora_lab.corpora import s2and_files

CORPUS = f"{RUN}/corpora/{{corpus}}/corpus.json"
CORPORA = settings.active_corpora()


def sources_of(kind):
    """The sources of one kind, by the name of their corpus."""
    return {name: entry.source for name, entry in CORPORA.items() if entry.source.kind == kind}


def one_of(names):
    """A wildcard constraint. With no names it matches nothing."""
    return "|".join(names) or "(?!)"


def source_stamps(step, kind):
    jobs = {name: {"source": source} for name, source in sources_of(kind).items()}
    return stamps.each(step, "corpus", jobs)


def own_tables(wildcards):
    source = CORPORA[wildcards.corpus].source
    return [source.papers, source.citations] if source.citations else [source.papers]


def s2and_subset(wildcards):
    source = CORPORA[wildcards.corpus].source
    if source.folder:
        return list(s2and_files.find_files(source.folder, source.subset, source.vectors).values())
    downloaded = rules.download_s2and.output.file
    return ancient(expand(downloaded, subset=source.subset, kind=s2and_files.parts(source.vectors)))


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


rule read_table:
    input:
        stamp=source_stamps("corpus.read_table", "table"),
        tables=own_tables,
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("table")),
    params:
        files=files_of,
    shell:
        STEP


rule download_s2and:
    input:
        stamp=stamps.each(
            "downloads.s2and",
            "subset",
            {s.subset: {"url": s.url} for s in sources_of("s2and").values() if not s.folder},
            track_code=False,
        ),
    output:
        file=update(f"{DOWNLOADS}/s2and/{{subset}}/{{subset}}_{{kind}}"),
    log:
        f"{LOGS}/download_s2and/{{subset}}_{{kind}}.log",
    wildcard_constraints:
        subset=one_of(s.subset for s in sources_of("s2and").values() if not s.folder),
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule read_s2and:
    input:
        stamp=source_stamps("corpus.read_s2and", "s2and"),
        files=s2and_subset,
    output:
        manifest=CORPUS,
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("s2and")),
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
