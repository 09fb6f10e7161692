"""Whether the models and the workers' environments can be had."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from doc2lora_lab.check.findings import Finding, ok, problem
from doc2lora_lab.check.forecast import room_for
from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub
from doc2lora_lab.settings.models.base import Model


def check_models(models: Mapping[str, Model]) -> Iterator[Finding]:
    from huggingface_hub.constants import HF_HUB_CACHE

    users: dict[hub.Source, list[str]] = {}
    for key, model in models.items():
        try:
            for source in model.known_sources():
                users.setdefault(source._replace(files=tuple(source.files)), []).append(key)
        except InputError as error:
            yield problem(f"{key}: {error}")
    at_hand, downloads = 0, {}
    for source, keys in users.items():
        try:
            if hub.is_at_hand(source):
                at_hand += 1
            else:
                downloads[source] = sum(hub.download_sizes(source).values())
        except InputError as error:
            yield problem(f"{', '.join(dict.fromkeys(keys))}: {error}")
    if users:
        yield ok(f"{at_hand} at hand, and {len(downloads)} that can be downloaded.")
    if downloads:
        yield room_for("Downloads", sum(downloads.values()) / 1e6, Path(HF_HUB_CACHE))


def check_environments(models: Mapping[str, Model]) -> Iterator[Finding]:
    for key, model in models.items():
        try:
            if state := model.environment_state():
                yield ok(f"{key}: {state}.")
        except InputError as error:
            yield problem(f"{key}: {error}")
