"""Whether the models and the workers' environments can be had."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from doc2lora_lab.check.findings import Finding, ok, problem, warning
from doc2lora_lab.check.forecast import room_for
from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub
from doc2lora_lab.settings.models.base import Model

_SMALL_QUOTA_MB = 5000


def check_models(models: Mapping[str, Model], on_cluster: bool = False) -> Iterator[Finding]:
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
            yield problem(f"{', '.join(dict.fromkeys(keys))}: {error}", keys)
    if users:
        yield ok(f"{at_hand} at hand, and {len(downloads)} that can be downloaded.")
    if downloads:
        megabytes, cache = sum(downloads.values()) / 1e6, Path(HF_HUB_CACHE)
        room = room_for("Downloads", megabytes, cache)
        caveat = " Models with a problem are not counted." * (at_hand + len(downloads) < len(users))
        yield room._replace(text=room.text + caveat)
        # A quota does not show in the free space, and each file system has its own way to ask.
        in_home = cache.resolve().is_relative_to(Path.home().resolve())
        if on_cluster and in_home and megabytes > _SMALL_QUOTA_MB:
            yield warning(
                "That is in your home folder, whose quota may be smaller. Check it, or set HF_HOME "
                "to a folder that the compute nodes see too."
            )


def check_environments(models: Mapping[str, Model]) -> Iterator[Finding]:
    for key, model in models.items():
        try:
            if state := model.environment_state():
                yield ok(f"{key}: {state}.")
        except InputError as error:
            yield problem(f"{key}: {error}")
