"""Which of a config's corpora and models are the paper's. Their names play no part."""

from collections.abc import Mapping
from typing import Any

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.experiments.labeling.jobs import LabelingJobs
from doc2lora_lab.experiments.retrieval.suite import Benchmark, Suite
from doc2lora_lab.models.baselines import specter2, vec2text
from doc2lora_lab.paper.departures import Role, Roles, departures
from doc2lora_lab.paper.setup import METHODS, ROLES, Setup
from doc2lora_lab.settings.base import Section
from doc2lora_lab.settings.hierarchy import HierarchySettings
from doc2lora_lab.settings.run import Settings

_Marks = Mapping[str, Any]
"""By dotted key, the value that a setting must have, or a tuple of those that it may."""

_QWEN, _MISTRAL = "Qwen/Qwen3-4B-Instruct-2507", "mistralai/Mistral-7B-Instruct-v0.2"
_GTE = ("alibaba-nlp-community/gte-large-en-v1.5", "Alibaba-NLP/gte-large-en-v1.5")
_FIELDS = ["economics", "psychology", "physics"]
_S2AND = ["zbmath", "qian", "arnetminer", "pubmed", "kisti"]
_BENCHMARKS = [
    *(
        Benchmark(task, field)
        for task in ("next_paper", "topic", "collaboration")
        for field in _FIELDS
    ),
    *(Benchmark("disambiguation", subset) for subset in _S2AND),
]
_ENCODERS = ["sbert", "gte", "embeddinggemma", "instructor", "specter2"]


def _d2l(short: str, folder: str, base_model: str) -> _Marks:
    checkpoints = (short, f"SakanaAI/doc-to-lora/{folder}")
    return {"kind": "d2l", "checkpoint": checkpoints, "base_model": (None, base_model)}


def _encoder(*names: str) -> _Marks:
    return {"kind": "sentence_transformer", "model": names}


def _t2l(stage: str) -> _Marks:
    return {
        "kind": "t2l",
        "stage": stage,
        "checkpoint": (None, "SakanaAI/text-to-lora/trained_t2l/mistral_7b_t2l"),
        "base_model": (None, _MISTRAL),
        "encoder": (None, *_GTE),
    }


def _field(area: str) -> _Marks:
    return {"source.kind": "openalex", "source.scimago.area": area, "topics": "field"}


_CORPORA: dict[str, _Marks] = {
    "economics": _field("Economics, Econometrics and Finance"),
    "psychology": _field("Psychology"),
    "physics": {"source.kind": "aps", "topics": "journal"},
    "training_pool": {"source.kind": "openalex_tuples"},
    **{name: {"source.kind": "s2and", "source.subset": name} for name in _S2AND},
}
_SPACES: dict[str, _Marks] = {
    "d2l": _d2l("qwen3", "qwen_4b_d2l/checkpoint-20000", _QWEN),
    "d2l_gemma": _d2l("gemma2", "gemma_demo/checkpoint-80000", "google/gemma-2-2b-it"),
    "d2l_mistral": _d2l("mistral", "mistral_7b_d2l/checkpoint-20000", _MISTRAL),
    "icae": {"kind": "icae", "checkpoint": (None, "sggetao/icae"), "base_model": (None, _MISTRAL)},
    "sbert": _encoder("sentence-transformers/all-mpnet-base-v2"),
    "gte": _encoder(*_GTE),
    "embeddinggemma": _encoder("google/embeddinggemma-300m"),
    "instructor": _encoder("hkunlp/instructor-large"),
    "specter2": {"kind": "specter2", "model": specter2.MODEL, "adapter": (None, specter2.ADAPTER)},
    "specter": _encoder("allenai/specter"),
    "t2l": _t2l("task"),
    "t2l_encoder": _t2l("encoder"),
    "t2l_factors": _t2l("factors"),
    "vec2text": {"kind": "vec2text", "model": vec2text.MODEL, "corrector": vec2text.CORRECTOR},
    "actpatch": {"kind": "actpatch", "model": _QWEN, "layer": 15},
}
_STANDALONE: dict[str, _Marks] = {
    "in_context": {"kind": "in_context", "chat.model": _QWEN},
    "keyllm": {"kind": "keyllm", "chat.model": "minimax/minimax-m3"},
    "bertopic": {"kind": "bertopic"},
}
# Without their makers' names, which differ between providers.
_JUDGES = {
    "gemini-3.8-flash": "gemini",
    "glm-5.3-flash": "glm",
    "gpt-5.6-luna": "gpt",
    "mistral-medium-3.1": "mistral",
    "muse-spark-1.3": "muse",
}


def roles_of(settings: Settings) -> Roles:
    spaces, methods = _roles(settings.spaces, _SPACES), _roles(settings.methods, _STANDALONE)
    on_spaces = {name: space for name in settings.methods if (space := settings.space_of(name))}
    models = {name: judge.model.rpartition("/")[2] for name, judge in settings.judges.items()}
    return {
        "corpora": _roles(settings.corpora, _CORPORA),
        "spaces": spaces,
        "methods": methods | {n: Role(spaces[s].name) for n, s in on_spaces.items() if s in spaces},
        "judges": {n: Role(_JUDGES[m], ["model"]) for n, m in models.items() if m in _JUDGES},
    }


def recognise(settings: Settings, suite: Suite, labeling: LabelingJobs) -> Setup:
    played = roles_of(settings)
    corpora, spaces, methods, judges = (
        {name: role.name for name, role in played[section].items()}
        for section in ("corpora", "spaces", "methods", "judges")
    )
    found: dict[str, tuple[Mapping[str, Any], dict[str, str]]] = {
        "corpus": (settings.corpora, corpora),
        "space": (settings.spaces, spaces),
        "method": (settings.methods, methods),
        "judge": (settings.judges, judges),
    }
    labels, foreign = dict[str, str](), []
    for kind, (entries, roles) in found.items():
        # Of two entries in one role, the first that runs has it.
        for name in sorted(entries, key=lambda name: name in settings.skip):
            if name in roles:
                labels.setdefault(f"{kind}.{roles[name]}", entries[name].label)
            elif name not in settings.skip:
                foreign.append(entries[name].label)
    if corpora.get(suite.training_corpus) != "training_pool":
        labels.pop("corpus.training_pool", None)

    def method(name: str | None) -> str | None:
        return methods.get(name or "")

    ran = [b for b in suite.benchmarks() if b.corpus not in settings.skip]
    field = [name for name in labeling.builders if name not in settings.labeling.unjudged]
    columns = [space for space in suite.baselines if space not in settings.skip]
    pairs, patched = settings.mixing.pairs, [settings.actpatch.method, settings.actpatch.baseline]
    arranged = {
        "benchmarks": _same(
            [b._replace(corpus=corpora.get(b.corpus, "")) for b in ran], _BENCHMARKS
        ),
        "main": spaces.get(suite.main) == "d2l",
        "columns": _same(list(map(spaces.get, [suite.main, *columns])), ["d2l", *_ENCODERS]),
        "specter": ("specter2", "specter")
        in [(spaces.get(column), spaces.get(used)) for column, used in suite.replace.items()],
        "nodes": corpora.get(labeling.corpus) == "physics" and labeling.hierarchy == pacs(),
        # The authors' archive lacks BERTopic, and a win rate depends on all the rivals.
        "field": _same(list(map(method, field)), [m for m in METHODS if m != "actpatch"])
        and not settings.from_archive,
        "labeler": method(labeling.main) == "d2l",
        "judges": _same(list(map(judges.get, settings.active_judges())), list(_JUDGES.values())),
        "pairs": corpora.get(settings.mixing.corpus or labeling.corpus) == "physics"
        and (pairs.scheme, pairs.prefix) == ("pacs", 5),
        "scorer": spaces.get(settings.scorer or "") == "sbert",
        "paraphrased": method(settings.prompts.method) == "d2l",
        "patched": list(map(method, patched)) == ["d2l", "actpatch"],
    }
    labels |= {role: "" for role, holds in arranged.items() if holds}
    otherwise = {
        "reference_space": settings.reference_space
        and spaces.get(settings.reference_space) != "sbert",
        "scorer": settings.scorer and not arranged["scorer"],
        "transform.corpus": "corpus.training_pool" not in labels,
        "labeling.hierarchy": labeling.hierarchy.nodes and not arranged["nodes"],
        "judges": settings.active_judges() and not arranged["judges"],
    }
    changed = [
        *departures(settings, played),
        *(key for key, differs in otherwise.items() if differs),
    ]
    return Setup(
        {role: label for role, label in labels.items() if role in ROLES},
        tuple(dict.fromkeys(foreign)),
        settings.protocol,
        tuple(dict.fromkeys(changed)),
        whole=ROLES.keys() <= labels.keys()
        and not {*corpora, *spaces, *methods} & {*settings.skip},
    )


def pacs() -> Hierarchy:
    return HierarchySettings.model_validate("pacs").flatten()


def _roles(entries: Mapping[str, Section], papers: Mapping[str, _Marks]) -> dict[str, Role]:
    """By name, the role of each entry that has one."""
    return {
        name: Role(role, list(marks))
        for name, entry in entries.items()
        for role, marks in papers.items()
        if all(_matches(entry, key, wanted) for key, wanted in marks.items())
    }


def _matches(entry: Any, key: str, wanted: Any) -> bool:
    for part in key.split("."):
        entry = getattr(entry, part, None)
    return _plain(entry) in map(_plain, wanted if isinstance(wanted, tuple) else [wanted])


def _plain(value: Any) -> Any:
    """A name without its letter case or its pinned revision."""
    return value.partition("@")[0].casefold() if isinstance(value, str) else value


def _same(ours: list[Any], theirs: list[Any]) -> bool:
    return len(ours) == len(theirs) and set(ours) == set(theirs)
