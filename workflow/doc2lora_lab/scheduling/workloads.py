"""What a job has left to compute, and a guess at the memory and time that this takes.

The scheduler asks just before it submits a job, when the inputs exist, so nothing here imports
torch. Each estimate takes those arguments of its step that it needs, and the stamp's `code`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import validate_call

from doc2lora_lab.corpora.bucket_index import count_papers, read_digests
from doc2lora_lab.corpora.openalex.layout import read_snapshot
from doc2lora_lab.methods.plans import members_file
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.stamps import PlannedJob
from doc2lora_lab.scheduling.rates import rate_of
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.judges import JudgeSettings, JudgingSettings
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.keys.embeddings import Embedding, shards_of
from doc2lora_lab.stages.keys.generations import generations_of
from doc2lora_lab.store.artefacts import UNREADABLE, Artefact
from doc2lora_lab.store.files import read_json
from doc2lora_lab.store.receipts import read_receipt
from doc2lora_lab.store.rechecks import unchecked
from doc2lora_lab.transform.recipe import Recipe

# Python with its libraries, and the two Snakemake processes around a job.
_BASE_MB, _BASE_MINUTES = 4000, 60
# GPU seconds for each GB of weights: a 4B model reads 6 papers, or answers 1 request, a second.
_READING, _ANSWERING = 0.02, 0.12
_MARGIN = 2
"""A measured time is multiplied by this, for a slower node or longer texts."""
_LONGEST_ANSWER = 4
"""An abstract is about this many times as long as the answers that were timed."""
_COMPRESSED_TEXT_BYTES = 400
_MOST_CACHED_MB = 32_000


class Workload(NamedTuple):
    gpu: bool = False
    memory_mb: float = _BASE_MB
    minutes: float = _BASE_MINUTES
    items: int = 0
    """How many papers, tuples, requests or questions the GPU is needed for, if that is known."""
    unchecked: int = 0
    """How many stored items came from other code. A sample decides whether they are made again,
    so the job asks for enough memory and time to make them all."""


def workload(stamp: Mapping[str, Any], given: Mapping[str, Any]) -> Workload:
    """`given` is what `files_of` describes."""
    arguments = given["wildcards"] | stamp["settings"] | given["files"] | {"code": stamp["code"]}
    try:
        if may_need_gpu(stamp):
            return _call(_ESTIMATES.get(stamp["step"], _any_model), arguments)
        if stamp["step"] in _CPU_ESTIMATES:
            return _call(_CPU_ESTIMATES[stamp["step"]], arguments)
        return _reading_tables(given)
    except (OSError, ValueError, KeyError):
        # In a dry run, inputs are still to be made. Damaged ones are for the step to report.
        return Workload(gpu=may_need_gpu(stamp))


def may_need_gpu(stamp: Mapping[str, Any]) -> bool:
    """A rule that is made from `model_step` has the setting `device`, and no other has."""
    return "device" in stamp["settings"] and _call(_uses_device, stamp["settings"])


def papers_of(job: PlannedJob, settings: Settings, otherwise: int = 0) -> int:
    """An embedding job's share of its corpus, by the corpus's own count or the published one."""
    corpus = settings.corpora[job.given["wildcards"]["corpus"]]
    counts = corpus.published_counts
    with suppress(*UNREADABLE):
        counts = read_json(Path(job.given["files"]["corpus"]))["counts"]
    papers = counts.get("eligible") or counts.get("papers") or counts.get("signatures")
    return (papers or otherwise) // corpus.jobs


def stored_megabytes(embedding: Embedding, papers: float) -> float:
    """The size of that many papers' vectors, if the model is as wide as the paper's."""
    space = embedding.space
    if space.averages_layers:
        return papers * (0.025 if embedding.average_layers else 1.05)
    return papers * (0.037 if space.has_rank_rows else 0.002)


def _call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    names = inspect.signature(function).parameters
    return _validated(function)(**{name: arguments[name] for name in names if name in arguments})


@cache
def _validated(function: Callable[..., Any]) -> Callable[..., Any]:
    return validate_call(function)


def _uses_device(
    embedding: Embedding | None = None, standalone: MethodSettings | None = None
) -> bool:
    model = embedding.space if embedding else standalone
    return getattr(model, "uses_device", True)


def _left(sized: Sequence[tuple[Artefact, int]], code: str) -> tuple[int, int]:
    """The items in the artefacts that the store lacks, and in those that are still unchecked."""
    missing = sum(items for artefact, items in sized if not artefact.exists())
    return missing, sum(items for artefact, items in sized if unchecked([artefact], code))


def loading_megabytes(weights: float) -> float:
    """Weights pass through main memory, and may double on their way to float32."""
    return _BASE_MB + 2 * weights


def _running(
    record: Path,
    model: Model | None,
    left: tuple[int, int],
    read: float = 0,
    answered: float = 0,
    extra_mb: float = 0,
) -> Workload:
    """`left` is what `_left` gives. The job reads so many texts, and answers so many requests."""
    if not sum(left):
        return Workload()
    weights = read_json(record).get("megabytes", 0)
    reading, answering = _READING * weights / 1000, _ANSWERING * weights / 1000
    if rate := rate_of(model):
        reading = _MARGIN / rate.reading if rate.reading else reading
        answering = _MARGIN * _LONGEST_ANSWER / rate.answering if rate.answering else answering
    minutes = _BASE_MINUTES + (read * reading + answered * answering) / 60
    return Workload(True, loading_megabytes(weights) + extra_mb, minutes, *left)


def _vector_megabytes(receipts: Sequence[str | Path]) -> float:
    entries = [entry for path in receipts for entry in read_receipt(Path(path))["artefacts"]]
    folders = [STORE.root / entry["kind"] / entry["key"] for entry in entries]
    return sum(file.stat().st_size for folder in folders for file in folder.iterdir()) / 1e6


def _reading_tables(given: Mapping[str, Any]) -> Workload:
    """A CPU job holds a corpus's tables, uncompressed, and the vectors that it scores."""
    paths = [
        Path(path)
        for name, paths in given["files"].items()
        if name not in given["outputs"]
        for path in ([paths] if isinstance(paths, str) else paths)
    ]
    corpora = [path.parent for path in paths if path.name == "corpus.json"]
    tables = sum(file.stat().st_size for c in corpora for file in c.glob("*.parquet")) / 1e6
    vectors = _vector_megabytes([path for path in paths if path.parts[2:3] == ("embeddings",)])
    memory = _BASE_MB + 8 * tables + min(vectors, _MOST_CACHED_MB)
    return Workload(False, memory, _BASE_MINUTES + (tables + vectors) / 200)


def _embed(
    embedding: Embedding,
    part: int,
    parts: int,
    corpus: Path,
    model: Path,
    buckets: Path,
    code: str,
    transforms: Sequence[Path] = (),
) -> Workload:
    if embedding.space.prefer_corpus_vectors:
        from doc2lora_lab.corpora.tables import Corpus

        if Corpus(corpus).has_rows("vectors"):
            return Workload()
    shards = shards_of(embedding, model, buckets, part, parts, transforms).values()
    per_shard = count_papers(buckets) / max(1, len(read_digests(buckets)))
    papers = round(per_shard * sum(not shard.exists() for shard in shards))
    # A shard is copied twice on its way to the disk; a chunk of texts has its full tensors.
    extra = 3 * stored_megabytes(embedding, per_shard) + 4 * min(per_shard, 1024)
    doubted = round(per_shard * len(unchecked(shards, code)))
    return _running(model, embedding.space, (papers, doubted), papers + doubted, extra_mb=extra)


def _fit(
    recipe: Recipe, min_tuples: int, tuples: Path, embeddings: list[Path], code: str
) -> Workload:
    from doc2lora_lab.stages.keys.transforms import read_tuples, transform_of

    ids = read_tuples(tuples)
    if len(ids) < min_tuples:
        return Workload()
    missing, doubted = _left([(transform_of(recipe, ids, embeddings), len(ids))], code)
    if not missing + doubted:
        return Workload()
    pool = _vector_megabytes(embeddings)
    # The pool is verified and perhaps staged, then each step reads its batch, at 200 MB/s.
    read = 2 * pool + recipe.steps * 4 * recipe.batch_size * pool / len(set(ids.ravel()))
    memory = _BASE_MB + min(pool, _MOST_CACHED_MB)
    return Workload(True, memory, _BASE_MINUTES + read / 200 / 60, missing, doubted)


def _compare_pooling(
    embedding: Embedding, papers: int, seed: int, corpus: Path, model: Path, code: str
) -> Workload:
    from doc2lora_lab.experiments.retrieval.pooling import sampled

    artefact, texts = sampled(embedding, papers, seed, corpus, model)
    left = _left([(artefact, len(texts))], code)
    return _running(model, embedding.space, left, sum(left), extra_mb=2 * sum(left))


def _generate(
    method: str,
    part: int,
    parts: int,
    plan: Path,
    model: Path,
    code: str,
    space: SpaceSettings | None = None,
    standalone: MethodSettings | None = None,
) -> Workload:
    answers = [(artefact, 1) for _, artefact in generations_of(plan, model, method, part, parts)]
    left = _left(answers, code)
    members = members_file(plan).stat().st_size / _COMPRESSED_TEXT_BYTES / parts
    maker = space or (standalone if isinstance(standalone, Model) else None)
    return _running(model, maker, left, members, sum(left), 4 * min(members, 1024))


def _assess(
    scorer: SpaceSettings,
    max_tokens: int | None,
    plan: Path,
    generations: Path,
    model: Path,
    code: str,
) -> Workload:
    from doc2lora_lab.stages.assess import shards_to_assess

    shards = shards_to_assess(max_tokens, plan, generations, model)
    left = _left([(shard, len(texts)) for shard, texts in shards], code)
    return _running(model, scorer, left, sum(left))


def _ask_model(
    settings: JudgeSettings,
    judging: JudgingSettings,
    model: Path,
    code: str,
    questions: Sequence[Path] = (),
) -> Workload:
    from doc2lora_lab.stages.judge import cached_model_judge, read_questions

    cached = cached_model_judge(
        settings, judging.discipline, "cpu", model, read_questions(questions)
    )
    left = len(cached.pending()), len(cached.unchecked(code))
    return _running(model, settings, left, answered=sum(left))


def _read_corpus() -> Workload:
    return Workload(memory_mb=8000)


def _snapshot_pass(release: Path, jobs: int) -> Workload:
    return Workload(memory_mb=3000, minutes=30 + 5 * _gigabytes(release) / jobs)


def _snapshot_query(release: Path) -> Workload:
    return Workload(memory_mb=5000, minutes=30 + _gigabytes(release) / 2)


def _gigabytes(release: Path) -> float:
    return sum(part.size for part in read_snapshot(release).parts) / 1e9


def _any_model() -> Workload:
    return Workload(True, 16_000, 240)


_ESTIMATES: dict[str, Callable[..., Workload]] = {
    "stages.embed.embed": _embed,
    "stages.fit.fit": _fit,
    "experiments.retrieval.pooling.compare": _compare_pooling,
    "stages.generate.generate": _generate,
    "stages.assess.assess": _assess,
    "stages.judge.ask_model": _ask_model,
}
"""For steps that can tell from the store what they have left. Any other always gets its GPU."""


_CPU_ESTIMATES: dict[str, Callable[..., Workload]] = {
    "stages.corpus.read_table": _read_corpus,
    "stages.corpus.read_s2and": _read_corpus,
    "stages.openalex.write": _read_corpus,
    "stages.openalex.index": _snapshot_pass,
    "stages.openalex.extract": _snapshot_pass,
    "stages.openalex.find_obsolete": _snapshot_query,
    "stages.openalex.select": _snapshot_query,
}
"""For steps whose needs do not show in the size of their input files."""
