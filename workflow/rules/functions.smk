# The functions of the other files, under each one's name. Snakemake's linter wants them apart.

from pathlib import Path

from doc2lora_lab.corpora.openalex.layout import find_snapshot
from doc2lora_lab.corpora.sources import s2and_files
from doc2lora_lab.progress import say
from doc2lora_lab.rendering import escaping


# common.smk
def one_of(names):
    """A wildcard constraint. With no names it matches nothing."""
    return "|".join(names) or "(?!)"


def panels_of(figure):
    return expand(SUMMARY, name=outline.FIGURES[figure].panels)


def figure_files(name):
    return multiext(f"{RUN}/figures/{name}", ".pdf", ".png")


def reported_figure(name):
    """Its files, with the picture marked for `snakemake --report`."""
    pdf, png = map(str, figure_files(name))
    return [pdf, report(png, CAPTION, "Figures", labels={"name": name})]


def figure_caption(name):
    figure = outline.FIGURES[name]
    return escaping.html(f"{figure.title}. {figure.heading}. {figure.caption}")


def panel_files(name, panels):
    return [f"{MANUSCRIPT}/{name}{panel}.pdf" for panel in panels]


# corpus.smk
def sources_of(kind):
    """The sources of one kind, by the name of their corpus."""
    return {name: entry.source for name, entry in CORPORA.items() if entry.source.kind == kind}


def source_stamps(step, kind):
    jobs = {name: {"source": source} for name, source in sources_of(kind).items()}
    return stamps.each(step, "corpus", jobs)


def own_tables(wildcards):
    source = CORPORA[wildcards.corpus].source
    return [*source.files(), source.citations] if source.citations else source.files()


def s2and_subset(wildcards):
    source = CORPORA[wildcards.corpus].source
    if source.folder:
        found = prefix.call(s2and_files.find_files, source.folder, source.subset, source.vectors)
        return list(found.values())
    return expand(S2AND_FILE, subset=source.subset, kind=s2and_files.parts(source.vectors))


# openalex.smk
def works_inputs(wildcards):
    return [path for section in WORKS_SECTIONS[wildcards.corpus] for path in section.input_paths()]


def planned_scan(root):
    """The settings that identify a snapshot. A run keeps to the release that a bucket first had."""
    if isinstance(root, str):
        return {"snapshot": root, "endpoint": settings.openalex.endpoint}
    try:
        snapshot = find_snapshot(root)
    except InputError as error:
        # The run can be planned while the download is still to come. Its first job will stop.
        if settings.reads_corpora:
            say(f"Warning: {error}")
        return {"snapshot": root, "fingerprint": "none"}
    return {"snapshot": root, "fingerprint": snapshot.fingerprint()}


# embed.smk
def embeddings_of(space, corpus, papers="all"):
    parts = range(CORPORA[corpus].jobs)
    return expand(EMBEDDING, space=space, corpus=corpus, papers=papers, part=parts)


def what_selects(corpus, papers):
    """The files that name the papers to embed."""
    trains = papers != "all" and corpus == embedding.training_corpus
    return {
        "tuples": tuples_of("adapted") if trains else [],
        "units": [UNITS.format(corpus=corpus)] if papers == "used" else [],
    }


def transforms_to_average_with(wildcards):
    """Layers too large to keep are averaged as they are made, so g_θ must be fitted first."""
    averaged = SPACES[wildcards.space].averages_layers and wildcards.papers != "pool"
    variants = embedding.transforms(wildcards.space) if averaged else []
    return expand(TRANSFORM, space=wildcards.space, variant=variants)


def sentence_vectors(wildcards):
    """D2L-small reads papers through MiniLM, which need not run twice if it is a space too."""
    other = embedding.shared_with(wildcards.space, wildcards.corpus)
    return [EMBEDDING.format(**{**wildcards, "space": other})] if other else []


def corpus_to_fit_on(wildcards):
    fit_on = getattr(SPACES[wildcards.space], "fit_on", None)
    return [CORPUS.format(corpus=fit_on)] if fit_on else []


def supplied_vectors(wildcards):
    files = SPACES[wildcards.space].vector_files()
    return [files[wildcards.corpus]] if files else []


# fit.smk
def tuples_of(variant):
    return [TUPLES[reseeded(variant, offset)] for offset in SEEDS]


def training_embeddings(wildcards):
    corpus = embedding.training_corpus
    # Snakemake asks even where another rule supplies g_θ, and the pool is skipped.
    if corpus not in CORPORA:
        return []
    papers = "pool" if SPACES[wildcards.space].averages_layers else CORPORA[corpus].embed
    return embeddings_of(wildcards.space, corpus, papers)


# generate.smk
def generate_with(name, methods, jobs=1, early=False, on_corpus=True):
    """Each of the methods answers the experiment's requests in `jobs` parallel jobs.

    They read the plans of earlier experiments, to find the requests that those own. With
    `on_corpus=False`, an experiment on documents of its own waits for no plan that reads a corpus.
    """
    if early:
        directives.early.add(name)
    labels = {method: METHODS[method].label for method in methods}
    for method in labels:
        # An endpoint has no batches, and is paid for all that it is asked.
        has_batches = method not in STANDALONE or STANDALONE[method].uses_device
        earlier = ASKED_OF.setdefault((model_of(method), on_corpus), []) if has_batches else []
        job = {
            "space": SPACES.get(settings.space_of(method)),
            "standalone": STANDALONE.get(method),
            "device": settings.device,
            "earlier": list(earlier),
        }
        if method in REMOTE_METHODS:
            job["max_calls"] = settings.judging.max_calls
        stamp = stamps.each("stages.generate.generate", "experiment method", {(name, method): job})
        GENERATED_BY[name, method] = stamp, [plan for plan, _, _ in earlier]
        earlier.append((PLAN.format(experiment=name), method, jobs))
    ANSWERED_BY[name] = {
        "stamp": stamps.once(
            "stages.generations.collect",
            labels=labels,
            spaces={m: SPACES[settings.space_of(m)] for m in labels if m not in STANDALONE},
            standalone={m: STANDALONE[m] for m in labels if m in STANDALONE},
        ),
        "models": [model_of(method) for method in labels],
        "receipts": expand(ANSWERS, experiment=name, method=labels, part=range(jobs), parts=jobs),
    }


def answers_to(wildcards):
    if wildcards.experiment not in ANSWERED_BY:
        raise LookupError(f"No rule file calls generate_with({wildcards.experiment!r}, METHODS).")
    return ANSWERED_BY[wildcards.experiment]


def assessed(experiment):
    """The inputs of a step that scores the experiment's decodes."""
    files = {"plan": PLAN, "generations": GENERATIONS, "assessment": ASSESSMENT}
    return {name: file.format(experiment=experiment) for name, file in files.items()}


def model_of(method):
    space = settings.space_of(method)
    return MODEL.format(space=space) if space else METHOD_MODEL.format(method=method)


# judge.smk
def verdicts_of(name):
    """One Parquet file per judge, in the config's order. Empty if there are no judges."""
    if name not in QUESTION_SETS:
        raise LookupError(f"No experiment's record has the question set {name!r}.")
    return expand(VERDICTS, name=name, judge=JUDGES)


def retry_token(job):
    """A file and its content. A job that leaves questions open changes it, and so its stamp."""
    path = Path(f"{RUN}/judging/{job}.retry")
    return path, path.read_text() if path.exists() else ""


# experiments/shared.smk
def central_members(builders):
    """The vectors in which a node's central papers are found, if any of these methods reads them."""
    is_needed = picks_central(builders) and not nodes.is_chosen
    return embeddings_of(settings.reference_space, nodes.corpus) if is_needed else []


# experiments/retrieval.smk
def tuples_to_leave_out(wildcards):
    wanted = retrieval.suite.unseen or retrieval.suite.held_out
    return tuples_of("adapted") if wanted and wildcards.corpus == embedding.training_corpus else []


def transforms_to_score(wildcards):
    variants = (
        [] if wildcards.variant == "raw" else embedding.seeds_of(wildcards.space, wildcards.variant)
    )
    return expand(TRANSFORM, space=wildcards.space, variant=variants)


def scores_for(wildcards):
    pairs = retrieval.scores_for(wildcards.name)
    return [SCORES.format(corpus=corpus, **method._asdict()) for corpus, method in pairs]


# experiments/labeling.smk
def label_score_inputs(wildcards):
    """Scores that cannot be had need no input, and are an empty table."""
    if not labeling.runs(wildcards.name):
        return {}
    if wildcards.name == "similarity":
        return {"generations": LABELS, "assessment": ASSESSMENT.format(experiment="labeling")}
    if wildcards.name == "round_robin":
        return {"generations": LABELS, "verdicts": verdicts_of("round_robin")}
    if wildcards.name == "incoherent":
        generations = GENERATIONS.format(experiment="incoherent")
        return {"generations": generations, "verdicts": verdicts_of("incoherent")}
    if wildcards.name == "length":
        embeddings = embeddings_of(labeling.main_space, labeling.corpus)
        return {"generations": LABELS, "corpus": NODE_CORPUS, "embeddings": embeddings}
    return {"generations": LABELS}


# paper.smk
def at_hand(scores):
    """A bundle holds only what its run had built. A claim whose scores are absent says so."""
    return [path for path in scores if not settings.from_bundle or Path(path).exists()]


# archive.smk
def archived_decodes(experiment):
    return {key: path.format(experiment=experiment) for key, path in ARCHIVED_DECODES.items()}


def pools_for(wildcards):
    return [POOLS.format(corpus=c, base=b) for c, b in archive.pools_for(wildcards.name)]


# pilot.smk
def outputs_of_both(wildcards):
    job, ours = BESIDE_THE_AUTHORS[wildcards.name]
    return {"ours": [ours], "indexes": ARCHIVED_SCORES} if job["methods"] else {}


# report.smk
def local_model_files(wildcards):
    models = [*SPACES.values(), *STANDALONE.values(), *JUDGES.values()]
    if not settings.reads_corpora:
        return []
    return [file for model in models for file in prefix.call(model.local_files)]


def model_entries():
    for name, space in SPACES.items():
        yield Entry.of("Space", space, MODEL.format(space=name), name == settings.reference_space)
    for name, method in STANDALONE.items():
        yield Entry.of("Text method", method, METHOD_MODEL.format(method=name))
    for name, judge in JUDGES.items():
        yield Entry.of("Judge", judge, JUDGE_MODEL.format(judge=name))


# render.smk
def corpora_read_by(name):
    """Of one target. An experiment that is not listed here is taken to read them all."""
    labelled, mixed = {nodes.corpus}, {pairs.corpus}
    by_experiment = {
        "labeling": labelled,
        "mixing": mixed,
        "prompts": labelled | mixed,
        "actpatch": labelled | mixed,
        "recipes": set(),
    }
    read = {
        exhibit.name: by_experiment.get(experiment.name, CORPORA)
        for experiment in EXPERIMENTS
        for section in experiment.sections
        for exhibit in section.exhibits
    }
    read |= {"figure1": labelled | mixed, "table11": set(), "magnitude_walk": set()}
    return [corpus for corpus in CORPORA if corpus in read.get(name, CORPORA)]


def target(files, name="all"):
    """With the credit for the corpora of the target of this name, which asks for no others."""
    if name in ("published", *PUBLISHED_TABLES):
        return list(files)
    corpora = corpora_read_by(name)
    if settings.archive.scores or len(corpora) == len(CORPORA):
        return [*files, ATTRIBUTION]
    return [*files, *expand(CREDIT, corpus=[] if settings.from_bundle else corpora)]
