# The corpora made with OpenAlex: slices, APS and g_θ's training pool.
#
# From a snapshot: list -> index (first pass) -> obsolete -> select, per corpus -> extract (second).
# From the API: fetch, per corpus.

OPENALEX = f"{RUN}/openalex"
RELEASE = f"{OPENALEX}/release.json"
INDEX_SHARE = f"{OPENALEX}/index/{{job}}.json"
OBSOLETE = f"{OPENALEX}/obsolete.json"
WORKS_SHARE = f"{OPENALEX}/works/{{job}}.json"
SELECTION = f"{OPENALEX}/selections/{{corpus}}/selection.json"
FETCHED = f"{OPENALEX}/fetched/{{corpus}}.json"
SCAN_JOBS = range(settings.openalex.jobs)

# Each corpus's source is the sum of these sections.
WORKS_SECTIONS = {
    **{name: [source] for name, source in (sources_of("openalex") | sources_of("aps")).items()},
    **{name: [s, settings.transform.tuples] for name, s in sources_of("openalex_tuples").items()},
}
WORKS_SOURCES = {
    name: {"source": {key: value for section in sections for key, value in section}}
    for name, sections in WORKS_SECTIONS.items()
}


wildcard_constraints:
    job=r"\d+",


if WORKS_SOURCES and settings.openalex.snapshot:
    PASS_RESOURCES = directives.resources()
    if settings.openalex.partition:
        PASS_RESOURCES["slurm_partition"] = settings.openalex.partition

    # An edit of the code must not move a finished run to a newer release.
    use rule step as list_snapshot with:
        input:
            stamp=stamps.once(
                "stages.openalex.list_release",
                track_code=False,
                sample=settings.openalex.sample,
                **planned_scan(settings.openalex.snapshot),
            ),
        output:
            release=RELEASE,
        log:
            f"{LOGS}/list_snapshot.log",
        localrule: True

    use rule step as index_snapshot with:
        input:
            stamp=stamps.once("stages.openalex.index", jobs=len(SCAN_JOBS)),
            release=RELEASE,
        output:
            receipt=INDEX_SHARE,
        log:
            f"{LOGS}/index_snapshot/{{job}}.log",
        localrule: settings.openalex.on_submit_host
        resources:
            **PASS_RESOURCES,

    use rule step as find_obsolete_works with:
        input:
            stamp=stamps.once("stages.openalex.find_obsolete"),
            release=RELEASE,
            shares=expand(INDEX_SHARE, job=SCAN_JOBS),
        output:
            receipt=OBSOLETE,
        log:
            f"{LOGS}/find_obsolete_works.log",
        threads: 4

    use rule step as select_works with:
        input:
            works_inputs,
            OBSOLETE,
            stamp=stamps.each("stages.openalex.select", "corpus", WORKS_SOURCES),
            release=RELEASE,
            shares=expand(INDEX_SHARE, job=SCAN_JOBS),
        output:
            selection=SELECTION,
        log:
            f"{LOGS}/select_works/{{corpus}}.log",
        threads: 4

    use rule step as extract_works with:
        input:
            stamp=stamps.once("stages.openalex.extract", jobs=len(SCAN_JOBS)),
            release=RELEASE,
            selections=expand(SELECTION, corpus=WORKS_SOURCES),
        output:
            receipt=WORKS_SHARE,
        log:
            f"{LOGS}/extract_works/{{job}}.log",
        localrule: settings.openalex.on_submit_host
        resources:
            **PASS_RESOURCES,

elif WORKS_SOURCES:

    use rule step as fetch_works with:
        input:
            works_inputs,
            stamp=stamps.each("stages.openalex.fetch", "corpus", WORKS_SOURCES),
        output:
            selection=SELECTION,
            receipt=FETCHED,
        log:
            f"{LOGS}/fetch_works/{{corpus}}.log",
        localrule: True


if WORKS_SOURCES:

    use rule step as write_works_corpus with:
        input:
            works_inputs,
            stamp=stamps.each("stages.openalex.write", "corpus", WORKS_SOURCES),
            selection=SELECTION,
            works=[FETCHED] if settings.openalex.api else expand(WORKS_SHARE, job=SCAN_JOBS),
        output:
            manifest=CORPUS,
        log:
            f"{LOGS}/corpus/{{corpus}}.log",
        wildcard_constraints:
            corpus=one_of(WORKS_SOURCES),
