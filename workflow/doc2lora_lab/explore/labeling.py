"""The groups of a user's papers, their labels, and the tables and map that show them."""

from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.shared.nodes.members import draw, most_central
from doc2lora_lab.explore.encoder import Encoder
from doc2lora_lab.progress import say
from doc2lora_lab.stages.models import description
from doc2lora_lab.stats.summary import shortened

_SAMPLE = 2000


class Labeling:
    """The groups are the values of the column `by`, or else so many `clusters`."""

    def __init__(
        self,
        encoder: Encoder,
        by: str | None,
        clusters: int | None,
        top: int | None,
        scale: float,
        prompt: str | None,
    ) -> None:
        self._encoder, self._by = encoder, by
        self._papers = papers = encoder.papers(by)
        if clusters and clusters > len(papers.ids):
            raise InputError(
                f"--clusters {clusters} is more than the number of papers in {papers.name}, "
                f"which is {len(papers.ids):,}."
            )
        self._groups = {} if clusters else papers.groups()
        if not (clusters or self._groups):
            raise InputError(f"The column {by!r} of {papers.name} is empty.")
        encoder.decoder()  # Only loading it shows whether a user's own class decodes.
        self._vectors = encoder.vectors(papers)

        from doc2lora_lab.explore.decoding import label_groups

        if clusters:
            from doc2lora_lab.explore.clusters import find_clusters

            self._groups = find_clusters(papers.ids, self._components, clusters)
        elif outside := len(papers.ids) - len(set().union(*self._groups.values())):
            say(f"Without a value in that column, and so in no group: {outside:,}")
        named = dict(islice(self._groups.items(), top))
        labels = label_groups(encoder, papers, list(named.values()), scale, prompt)
        self._labels = dict(zip(named, labels, strict=True))

    def table(self) -> pd.DataFrame:
        """With the title nearest each group's centre, against which to judge its label."""
        rows = []
        for group, label in self._labels.items():
            (central,) = most_central(draw(self._groups[group], _SAMPLE, 0), 1, self._vectors)
            title = self._papers.table.at[central, "title"]
            rows.append((group, len(self._groups[group]), label, title))
        return pd.DataFrame(rows, columns=["group", "papers", "label", "central_title"])

    def members(self) -> pd.DataFrame:
        """A row for each paper of each group. Groups beyond `top` have no label."""
        ids = np.concatenate(list(self._groups.values()))
        groups = [group for group, members in self._groups.items() for _ in members]
        labels = [self._labels.get(group, "") for group in groups]
        titles = self._papers.table["title"].loc[ids].to_numpy()
        return pd.DataFrame({"paper_id": ids, "group": groups, "label": labels, "title": titles})

    def write_map(self, path: Path) -> None:
        from doc2lora_lab.explore.clusters import lay_out, to_map
        from doc2lora_lab.rendering.paper_map import MAX_GROUPS, Region, draw_map

        say("Drawing the map")
        shown = {group: self._groups[group] for group in islice(self._labels, MAX_GROUPS)}
        mask = to_map(self._papers.ids, list(shown.values()))
        drawn = pd.Index(self._papers.ids[mask])
        regions = [
            Region(
                self._labels[group],
                f"{shortened(group, 20) if self._by else f'cluster {group}'} ({len(ids):,})",
                np.flatnonzero(drawn.isin(ids)),
            )
            for group, ids in shown.items()
        ]
        sampled = f"{len(drawn):,} of the " * (len(drawn) < len(mask))
        largest = f"The {len(shown)} largest of " * (len(shown) < len(self._groups))
        note = (
            f"{sampled}{len(mask):,} papers of {self._papers.name}; similar ones lie near each "
            f"other. {largest}{len(self._groups):,} groups, with their sizes, named by "
            f"{description(self._encoder.record)}."
        )
        draw_map(path, lay_out(self._components[mask]), regions, note)

    @cached_property
    def _components(self) -> np.ndarray:
        from doc2lora_lab.explore.clusters import components

        return components(self._papers.ids, self._vectors)
