# The authors' g_θ and inputs in a run of one's own, and their outputs beside that run's.

from doc2lora_lab.paper.archive.pilot_jobs import PilotJobs
from doc2lora_lab.settings.labeling import AUTHORS_DOCUMENTS

pilot = PilotJobs(settings)

VECTOR_COSINES = f"{RUN}/scores/authors_vectors/{{space}}.{{corpus}}.parquet"
BESIDE_THE_AUTHORS = {
    "authors_labels": (pilot.labels(), LABELS),
    "authors_walk": (pilot.walks(), GENERATIONS.format(experiment="walk")),
    "authors_curves": (pilot.curves(), DECODE_SCORES.format(scores="mixing/curves")),
}


use rule step as import_transform with:
    input:
        stamp=stamps.each(
            "paper.archive.inputs.read_transform",
            "space",
            {name: {"checkpoint": own} for name, own in settings.archive.transforms.items()},
        ),
        indexes=ARCHIVED_SCORES,
    output:
        receipt=TRANSFORM.format(space="{space}", variant="adapted"),
    log:
        f"{LOGS}/fit/{{space}}.adapted.log",
    wildcard_constraints:
        space=one_of(settings.archive.transforms),


ruleorder: import_transform > fit


use rule step as read_authors_inputs with:
    input:
        stamp=stamps.once("paper.archive.inputs.read"),
        indexes=ARCHIVED_SCORES,
    output:
        manifest=CORPUS,
        means=CORPUS.replace("corpus.json", "means.npz"),
    log:
        f"{LOGS}/corpus/{{corpus}}.log",
    wildcard_constraints:
        corpus=one_of(sources_of("archive")),


if settings.walk.documents == AUTHORS_DOCUMENTS:

    use rule step as plan_authors_walk with:
        input:
            stamp=stamps.once(
                "paper.archive.inputs.plan_walk",
                builders=list(walk.builders.values()),
                scales=settings.walk.scales,
            ),
            indexes=ARCHIVED_SCORES,
        output:
            plan=directory(PLAN.format(experiment="walk")),
        log:
            f"{LOGS}/plan/walk.log",
        localrule: True

    ruleorder: plan_authors_walk > plan_walk


use rule step as summarise_beside_the_authors with:
    input:
        unpack(outputs_of_both),
        stamp=stamps.each(
            "paper.archive.agreement.summarise",
            "name",
            {name: job for name, (job, _) in BESIDE_THE_AUTHORS.items()},
        ),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(BESIDE_THE_AUTHORS),
    localrule: True


use rule step as compare_vectors with:
    input:
        stamp=stamps.each(
            "paper.archive.agreement.compare_vectors", "space corpus", pilot.vectors()
        ),
        model=MODEL,
        embeddings=lambda w: embeddings_of(w.space, w.corpus, CORPORA[w.corpus].embed),
        indexes=[ARCHIVE.format(tier=archive_manifest.VECTORS)],
    output:
        scores=VECTOR_COSINES,
    log:
        f"{LOGS}/score/authors_vectors.{{space}}.{{corpus}}.log",


use rule step as summarise_authors_vectors with:
    input:
        stamp=stamps.once("paper.archive.agreement.summarise_vectors", not_run=pilot.no_vectors()),
        scores=[VECTOR_COSINES.format(space=s, corpus=c) for s, c in pilot.vectors()],
    output:
        summary=SUMMARY.format(name="authors_vectors"),
    log:
        f"{LOGS}/summarise/authors_vectors.log",
    localrule: True


use rule step as read_printed with:
    input:
        stamp=stamps.once("paper.archive.printed.read"),
        indexes=ARCHIVED_SCORES,
    output:
        printed=PRINTED,
    log:
        f"{LOGS}/score/printed.log",
    localrule: True
