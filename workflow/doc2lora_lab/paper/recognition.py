"""Which of a config's corpora and models are the paper's. Their names play no part."""

from collections.abc import Iterable, Mapping
from typing import Any

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.experiments.labeling.jobs import LabelingJobs
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.shared.pairs.jobs import PairJobs
from doc2lora_lab.paper.departures import Role, Roles, departures
from doc2lora_lab.paper.setup import SECTIONS, Setup, paper_settings, roles
from doc2lora_lab.settings.base import Section
from doc2lora_lab.settings.loading import packaged
from doc2lora_lab.settings.run import Settings

_IDENTITY = [
    *("source.kind", "source.subset", "source.scimago.area", "topics", "kind", "chat.model"),
    *("checkpoint", "base_model", "model", "adapter", "corrector", "encoder", "stage", "layer"),
]
"""The settings that say which corpus or model an entry is."""
_MISTRAL = "mistralai/Mistral-7B-Instruct-v0.2"
_GTE = ["alibaba-nlp-community/gte-large-en-v1.5", "Alibaba-NLP/gte-large-en-v1.5"]
_T2L = ["SakanaAI/text-to-lora/trained_t2l/mistral_7b_t2l", _MISTRAL, *_GTE]
_SPELLINGS = {
    "d2l": ["SakanaAI/doc-to-lora/qwen_4b_d2l/checkpoint-20000", "Qwen/Qwen3-4B-Instruct-2507"],
    "d2l_gemma": ["SakanaAI/doc-to-lora/gemma_demo/checkpoint-80000", "google/gemma-2-2b-it"],
    "d2l_mistral": ["SakanaAI/doc-to-lora/mistral_7b_d2l/checkpoint-20000", _MISTRAL],
    "icae": ["sggetao/icae", _MISTRAL],
    "gte": _GTE,
    "specter2": ["allenai/specter2"],
    **dict.fromkeys(["t2l", "t2l_encoder", "t2l_factors"], _T2L),
}
"""By space, the full names of the models that config/paper.yaml shortens or leaves to a default."""


def roles_of(settings: Settings) -> Roles:
    paper = paper_settings()
    spaces = _roles(settings.spaces, paper.spaces, _SPELLINGS)
    on_spaces = {name: space for name in settings.methods if (space := settings.space_of(name))}
    standalone = {key: method for key, method in paper.methods.items() if not paper.space_of(key)}
    # Without their makers' names, which differ between providers.
    panel = {judge.model.rpartition("/")[2]: key for key, judge in paper.judges.items()}
    models = {name: judge.model.rpartition("/")[2] for name, judge in settings.judges.items()}
    return {
        "corpora": _roles(settings.corpora, paper.corpora, {}),
        "spaces": spaces,
        "methods": _roles(settings.methods, standalone, {})
        | {name: Role(spaces[space].name) for name, space in on_spaces.items() if space in spaces},
        "judges": {name: Role(panel[m], ["model"]) for name, m in models.items() if m in panel},
    }


def recognise(settings: Settings) -> Setup:
    played, labels, foreign = roles_of(settings), dict[str, str](), []
    for section, kind in SECTIONS.items():
        entries = getattr(settings, section)
        # Of two entries in one role, the first that runs has it.
        for name in sorted(entries, key=lambda name: name in settings.skip):
            if role := played[section].get(name):
                labels.setdefault(f"{kind}.{role.name}", entries[name].label)
            elif name not in settings.skip and not _is_theirs(entries[name]):
                foreign.append(entries[name].label)
    ours, theirs = _arrangements(settings, played), _papers_arrangements()
    unlike = {role for role in ours if ours[role] != theirs[role]}
    labels = dict.fromkeys(ours, "") | labels
    labels = {role: label for role, label in labels.items() if role not in unlike}
    given = {
        "reference_space": ("reference_space", settings.reference_space),
        "scorer": ("scorer", settings.scorer),
        "transform.corpus": ("corpus.training_pool", True),
        "labeling.hierarchy": ("nodes", settings.labeling.hierarchy),
        "judges": ("judges", settings.active_judges()),
    }
    otherwise = [key for key, (role, is_set) in given.items() if is_set and role in unlike]
    # The authors' selection of papers is no entry of config/paper.yaml, but has its nodes.
    changed = [*departures(settings, played), *otherwise]
    changed = [key for key in changed if key != "labeling.corpus" or "nodes" in unlike]
    skipped = {*played["corpora"], *played["spaces"], *played["methods"]} & {*settings.skip}
    resting_on = {f"corpus.{corpus}": ["benchmarks"] for _, corpus in ours["benchmarks"]}
    if not any(map(_is_theirs, settings.corpora.values())):
        resting_on.setdefault("corpus.physics", []).extend(["nodes", "pairs"])
    if stand_ins := _stand_ins(settings, played):
        resting_on["corpus.physics"] = ["benchmarks", "nodes", "pairs"]
    return Setup(
        {role: label for role, label in labels.items() if role in roles()},
        tuple(dict.fromkeys(foreign)),
        settings.protocol,
        tuple(dict.fromkeys(changed)),
        whole=roles().keys() <= labels.keys() and not skipped,
        resting_on=resting_on,
        stand_ins={role: label for role, label in stand_ins.items() if role not in labels},
    )


def _stand_ins(settings: Settings, played: Roles) -> dict[str, str]:
    """The roles that a run fills if the Physical Review journals of config/open.yaml pass for APS.

    Any nodes and pairs of that corpus, any judges and any KeyLLM then pass too.
    """
    journals = packaged("open")["corpora"]["physics"]["source"]["journals"]
    corpora = settings.active_corpora().items()
    physics = [name for name, entry in corpora if _setting(entry, "source.journals") == journals]
    if not physics:
        return {}
    keyllm = [name for name, entry in settings.active_methods().items() if entry.kind == "keyllm"]
    found, cast = {}, dict(played)
    for section, role, names in [("corpora", "physics", physics), ("methods", "keyllm", keyllm)]:
        for name in names[:1]:
            cast[section] = {name: Role(role), **played[section]}
            found[f"{SECTIONS[section]}.{role}"] = getattr(settings, section)[name].label
    ours, theirs = _arrangements(settings, cast), _papers_arrangements()
    passing = [role for role in ours if ours[role] == theirs[role]]
    passing += [role for role in ("nodes", "pairs") if ours[role][0] == theirs[role][0]]
    passing += ["judges"] if ours["judges"] else []
    return dict.fromkeys(passing, "") | found


def pacs() -> Hierarchy:
    return paper_settings().labeling.nodes()


def _papers_arrangements() -> dict[str, Any]:
    return _arrangements(paper_settings(), roles_of(paper_settings()))


def _arrangements(settings: Settings, played: Roles) -> dict[str, Any]:
    """How a config puts its entries together, with each entry's role in the place of its name."""
    suite, labeling = RetrievalJobs(settings).suite, LabelingJobs(settings)

    def of(section: str, *names: str | None) -> list[str]:
        known = played[section]
        return [known[name].name if name and name in known else "" for name in names]

    def running(names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in settings.skip]

    def decoded(corpus: str) -> list[str]:
        return ["physics"] if _is_theirs(settings.corpora[corpus]) else of("corpora", corpus)

    pairs = settings.mixing.pairs
    field = (name for name in labeling.builders if name not in settings.labeling.unjudged)
    benchmarks = (b for b in suite.benchmarks() if b.corpus not in settings.skip)
    return {
        "benchmarks": sorted((b.task, *of("corpora", b.corpus)) for b in benchmarks),
        "main": of("spaces", suite.main),
        "columns": sorted(of("spaces", suite.main, *running(suite.baselines))),
        "specter": [of("spaces", *replaced) for replaced in suite.replace.items()],
        "corpus.training_pool": of("corpora", suite.training_corpus),
        "reference_space": of("spaces", settings.reference_space),
        "nodes": (decoded(labeling.corpus), settings.labeling.nodes()),
        "field": sorted(of("methods", *field)),
        "labeler": of("methods", labeling.main),
        "judges": sorted(of("judges", *settings.active_judges())),
        "pairs": (decoded(PairJobs(settings).corpus), pairs.scheme, pairs.prefix),
        "scorer": of("spaces", settings.scorer),
        "paraphrased": of("methods", settings.prompts.method),
        "patched": of("methods", settings.actpatch.method, settings.actpatch.baseline),
    }


def _is_theirs(entry: Section) -> bool:
    """Whether it is the corpus of the very papers that the authors labelled and mixed."""
    return _setting(entry, "source.kind") == "archive"


def _roles(
    entries: Mapping[str, Section],
    papers: Mapping[str, Section],
    spellings: Mapping[str, list[str]],
) -> dict[str, Role]:
    """By name, the role of each entry that has one."""
    return {
        name: Role(role, _IDENTITY)
        for name, entry in entries.items()
        for role, theirs in papers.items()
        if all(
            _plain(_setting(entry, key))
            in map(_plain, [_setting(theirs, key), *spellings.get(role, [])])
            for key in _IDENTITY
        )
    }


def _setting(entry: Any, key: str) -> Any:
    for part in key.split("."):
        entry = getattr(entry, part, None)
    return entry


def _plain(value: Any) -> Any:
    """A name without its letter case or its pinned revision."""
    return value.partition("@")[0].casefold() if isinstance(value, str) else value
