"""The settings in which a run departs from the paper, beyond its protocol."""

from collections.abc import Iterator, Mapping

import yaml

from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner.kept_config import differences
from doc2lora_lab.settings.base import Section
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.protocols import PRESETS
from doc2lora_lab.settings.run import Settings

_SECTIONS = ["transform", "benchmarks", "bootstrap", "labeling", "mixing", "prompts", "actpatch"]
# They name entries, add experiments, or move no published value beyond its error.
_FREE_IN_SECTIONS = {
    *("corpus", "main", "baselines", "rivals", "base_models", "replace", "controls", "hierarchy"),
    *("method", "methods", "baseline", "unjudged", "unplotted", "curve_methods", "off_topic"),
    *("scheme", "prefix", "far_prefix", "example", "sweep", "file", "batch_size_by_space"),
    *("seed", "jobs", "checkpoint_every"),
}
# Looks, places and transport, and what gave the entry its role.
_FREE_IN_ENTRIES = {
    *("label", "colour", "attribution", "published_counts", "shards", "jobs", "tasks", "python"),
    *("files", "folder", "metadata", "citations", "pacs", "url", "key_variable", "body"),
    *("concurrency", "attempts", "backoff", "timeout", "revision", "max_tokens_by_corpus"),
    *("area", "space", "model", "checkpoint", "base_model", "encoder", "corrector"),
}


def departures(settings: Settings, roles: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    """Dotted keys. `roles` has, by section and name, each entry's key in the paper's config."""
    for key in _SECTIONS:
        own = getattr(settings, key)
        # The defaults are the paper's, so this holds even if its config was edited in place.
        preset = type(own).model_validate(PRESETS[settings.protocol].get(key))
        yield from _changed(key, preset, own, _FREE_IN_SECTIONS)
    if settings.max_tokens:
        yield "max_tokens"
    if not roles["corpora"]:
        return
    config = yaml.safe_load((workflow_root() / "config/paper.yaml").read_bytes())
    paper = load_settings(config | {"protocol": settings.protocol})
    for section, named in roles.items():
        ours, theirs = getattr(settings, section), getattr(paper, section)
        for name in (name for name in named if name not in settings.skip and named[name] in theirs):
            entries = theirs[named[name]], ours[name]
            yield from _changed(f"{section}.{name}", *entries, _FREE_IN_ENTRIES)
    for name, role in roles["spaces"].items():
        if name not in settings.skip and role in paper.spaces:
            ours, theirs = (
                s.max_tokens_by_corpus for s in (settings.spaces[name], paper.spaces[role])
            )
            if any(ours.get(corpus) != theirs.get(key) for corpus, key in roles["corpora"].items()):
                yield f"spaces.{name}.max_tokens_by_corpus"


def _changed(key: str, theirs: Section, ours: Section, free: set[str]) -> Iterator[str]:
    found = differences(theirs.model_dump(mode="json"), ours.model_dump(mode="json"))
    return (f"{key}.{name}" for name in found if free.isdisjoint(name.split(".")))
