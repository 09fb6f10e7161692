"""Which of the methods that a config names can run, and how tables account for the others."""

from collections.abc import Callable, Iterable
from typing import Any

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.settings.run import Settings

SKIPPED = "skipped in the config"
NO_SCORER = "the run has no encoder to score decoded texts with; see `scorer`"


class NamedMethods:
    """The methods under one key of the config. With none `running`, their experiment is not run."""

    def __init__(
        self,
        settings: Settings,
        key: str,
        names: Iterable[str | None],
        obstacle: Callable[[str], str | None] = lambda method: None,
    ) -> None:
        """`obstacle` says why a method that is not skipped cannot run."""
        active = settings.active_methods()
        gaps = {n: obstacle(n) if n in active else SKIPPED for n in names if n}
        self.running = [name for name, gap in gaps.items() if not gap]
        by_label = {settings.methods[name].label: gap for name, gap in gaps.items()}
        self.not_run = reasons(by_label, no_method(key))


def table_context(
    settings: Settings,
    methods: Iterable[str],
    not_run: Iterable[str],
    corpora: Iterable[str] = (),
    **more: Any,
) -> TableContext:
    """The context of a table of these methods on these corpora. `more` are its other fields."""
    return TableContext(
        methods={name: settings.methods[name].label for name in methods},
        references=settings.labeling.references,
        corpus="; ".join(dict.fromkeys(settings.corpora[name].label for name in corpora)),
        protocol=settings.protocol,
        not_run=tuple(not_run),
        seed=settings.bootstrap.seed,
        published_errors=settings.bootstrap.errors == "published",
        whole_panel=settings.labeling.panel == "whole",
        resamples=more.pop("resamples", settings.bootstrap.resamples),
        **more,
    )


def no_method(key: str) -> str:
    """Why a table is empty. Like every such reason, it names the setting last."""
    return f"no method was chosen for this experiment; see `{key}`"


def skipped_judges(settings: Settings) -> list[str]:
    labels = [judge.label for name, judge in settings.judges.items() if name in settings.skip]
    return [f"judging by {', '.join(labels)} ({SKIPPED})"] if labels else []


def reasons(gaps: dict[str, str | None], if_none_listed: str) -> list[str]:
    """Each reason once, after the labels that it concerns."""
    by_reason: dict[str, list[str]] = {}
    for label, reason in gaps.items():
        if reason:
            by_reason.setdefault(reason, []).append(label)
    lines = [f"{', '.join(labels)} ({reason})" for reason, labels in by_reason.items()]
    return lines if gaps else [if_none_listed]
