"""About how long each job takes on this machine's CPU, by a count of its models' arithmetic."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.registry import question_sets
from doc2lora_lab.experiments.work import work_of
from doc2lora_lab.models import hub
from doc2lora_lab.runner.stamps import PlannedJob
from doc2lora_lab.scheduling.workloads import may_need_gpu, papers_of, workload
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.store.artefacts import UNREADABLE
from doc2lora_lab.store.files import read_json

_ANY_JOB, _LOADING = 0.4, 1.0
"""The seconds that it takes to start a job, and to load a model."""
_ABSTRACT_TOKENS, _QUESTION_TOKENS = 300, 150
_ABSTRACT_CHARACTERS = 4 * _ABSTRACT_TOKENS
_WRITING = 2
"""Writing a token costs as much as reading this many, since batches are small."""
_TUPLE = 1e7
"""The operations of one tuple in a step of g_θ's training."""
_UNKNOWN_BYTES, _UNKNOWN_PAPERS = 400e6, 4000
_VOCABULARY = 25e6
"""About this many parameters, but at most half, are token embeddings, which cost no arithmetic."""
_ENCODERS = ("sentence_transformer", "specter2", "similarity", "logits")
"""The kinds whose files hold four bytes for a parameter, and not two."""


class Duration:
    """How long one job takes. The estimate improves once its corpus and model are there."""

    def __init__(self, job: PlannedJob, settings: Settings, ask_hub: bool = False) -> None:
        """Without `ask_hub`, a model has a typical size until it is downloaded."""
        self._job, self._settings, self._ask_hub = job, settings, ask_hub
        self._runs_model = may_need_gpu(job.stamp) and workload(job.stamp, job.given).gpu

    def seconds(self, threads: int = 1) -> float:
        if not self._runs_model:
            return _ANY_JOB
        return _ANY_JOB + _LOADING + self._operations() / _rate() / threads

    def _operations(self) -> float:
        settings, own = self._settings, self._job.stamp["settings"]
        named = self._job.given["wildcards"]
        match self._job.step.rpartition(".")[2]:
            case "embed" if not self._job.given["files"].get("sentences"):
                papers = papers_of(self._job, settings, otherwise=_UNKNOWN_PAPERS)
                return papers * self._reading(named["space"], named["corpus"])
            case "compare":
                return own["papers"] * self._reading(named["space"], named["corpus"])
            case "fit":
                return own["recipe"]["steps"] * _TUPLE * own["recipe"]["batch_size"]
            case "generate":
                return self._answering(named["experiment"], named["method"]) / int(named["parts"])
            case "assess" if settings.scorer:
                work = work_of(named["experiment"], settings)
                answers = 2 * work.requests * work.new_tokens
                per_token = self._per_token(settings.spaces[settings.scorer])
                return answers * per_token + work.references * self._reading(settings.scorer)
            case "ask_model":
                judge = settings.judges[named["judge"]]
                # A similarity judge reads each label once, and no question.
                tokens = _QUESTION_TOKENS / (20 if judge.kind == "similarity" else 1)
                return sum(question_sets(settings).values()) * tokens * self._per_token(judge)
        return 0

    def _answering(self, experiment: str, method: str) -> float:
        settings, work = self._settings, work_of(experiment, self._settings)
        written = work.requests * work.new_tokens * _WRITING
        of_nodes = work.members > 2
        asked = {"prompt": "", "max_new_tokens": work.new_tokens}
        given = settings.builder(method, "labeling" if of_nodes else "mixing", None, **asked)
        members = min(work.members, given.members or work.members)
        if space := settings.space_of(method):
            read = work.groups * members * self._reading(space)
            return read + written * self._per_token(settings.spaces[space], writing=True)
        own, tokens = settings.methods[method], (given.abstract_chars or _ABSTRACT_CHARACTERS) / 4
        prompts = work.requests * (members * tokens + _QUESTION_TOKENS / 2)
        return (prompts + written) * self._per_token(own) if isinstance(own, Model) else 0

    def _reading(self, space: str, corpus: str = "") -> float:
        limit = self._settings.token_limit(space, corpus) or _ABSTRACT_TOKENS
        return min(limit, _ABSTRACT_TOKENS) * self._per_token(self._settings.spaces[space])

    def _per_token(self, model: Model, writing: bool = False) -> float:
        sizes, is_encoder = sorted(self._sizes(model)), getattr(model, "kind", "") in _ENCODERS
        # D2L-small reads with an encoder, and writes with its largest part.
        if getattr(model, "is_small", False) and not writing:
            sizes, is_encoder = sizes[:-1] or sizes, True
        parameters = sum(sizes) / (4 if is_encoder else 2)
        return 2 * (parameters - min(parameters / 2, _VOCABULARY))

    def _sizes(self, model: Model) -> list[float]:
        with suppress(*UNREADABLE):
            return read_json(Path(self._job.given["files"]["model"]))["bytes"]
        if not self._ask_hub:
            return [_UNKNOWN_BYTES]
        return [
            _size(source._replace(files=tuple(source.files))) for source in model.known_sources()
        ]


@cache
def _size(source: hub.Source) -> float:
    with suppress(InputError):
        if hub.is_at_hand(source):
            return hub.size(source)
        # A mirror may not give sizes.
        return sum(hub.download_sizes(source).values()) or _UNKNOWN_BYTES
    return _UNKNOWN_BYTES


@cache
def _rate() -> float:
    """The operations a second that a model gets from one of this machine's cores."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    matrix, count = np.ones((768, 768), np.float32), 0
    with threadpool_limits(1):
        started = time.thread_time()
        while (elapsed := time.thread_time() - started) < 0.1:
            matrix @ matrix
            count += 1
    return 0.8 * count * 2 * len(matrix) ** 3 / elapsed
