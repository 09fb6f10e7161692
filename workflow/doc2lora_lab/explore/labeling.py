"""The groups of a user's papers, their labels, and the tables and map that show them."""

import math
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.shared.nodes.members import draw, most_central
from doc2lora_lab.explore.clusters import components, find_clusters, lay_out_beside, to_map
from doc2lora_lab.explore.encoder import Encoder
from doc2lora_lab.explore.naming import Name, Namer
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.progress import say
from doc2lora_lab.settings.models.spaces import D2lSpace
from doc2lora_lab.stages.models import description
from doc2lora_lab.stats.summary import shortened

Method = Literal["phrases", "decode"]

PICTURES = (".png", ".pdf", ".svg", ".html")
_SAMPLE = 2000
_EXAMPLES = 3
_PAPERS_ON_A_PAGE, _GROUPS_ON_A_PAGE = 30_000, 200


class Steering(NamedTuple):
    """How a decode departs from the paper's."""

    scale: float = 1.0
    prompt: str | None = None
    max_new_tokens: int | None = None


class Labeling:
    """The groups are the values of the column that `papers` were read by, or so many `clusters`."""

    def __init__(
        self,
        encoder: Encoder,
        papers: Papers,
        clusters: int | None,
        top: int | None,
        method: Method | None,
        steering: Steering,
    ) -> None:
        self._encoder, self._papers = encoder, papers
        if (papers.by is None) == (clusters is None):
            raise InputError("Give either --by COLUMN or --clusters K.")
        if top is not None and top < 1:
            raise InputError(f"--top must be at least 1, not {top}.")
        if clusters is not None:
            papers.require_at_least(clusters)
        self._groups = {} if clusters else papers.groups()
        if not (clusters or self._groups):
            raise InputError(f"The column {papers.by!r} of {papers.name} is empty.")
        decodes = _decodes(encoder, method, steering)
        self._vectors = encoder.vectors(papers)

        if clusters:
            self._groups = find_clusters(papers.ids, self._components, clusters)
        elif outside := len(papers.ids) - len(set().union(*self._groups.values())):
            say(f"Without a value in that column, and so in no group: {outside:,}")
        named = dict(islice(self._groups.items(), top))
        self._names: dict[str, Name] = {}
        if decodes:
            from doc2lora_lab.explore.decoding import label_groups

            labels = label_groups(encoder, papers, list(named.values()), *steering)
        else:
            namer = Namer(papers.texts(), self._vectors, encoder.queries)
            self._names = dict(zip(named, namer.names(list(named.values())), strict=True))
            labels = [name.label for name in self._names.values()]
        self._labels = dict(zip(named, labels, strict=True))

    def table(self) -> pd.DataFrame:
        """A row for each group, with its most central titles so that its label can be judged."""
        rows, titles = [], self._papers.table["title"]
        for group, label in self._labels.items():
            ids = self._groups[group]
            central = most_central(draw(ids, _SAMPLE, 0), _SAMPLE, self._vectors)
            row = {"group": group, "papers": len(ids), "label": label}
            row["central_title"] = titles[central[0]]
            if name := self._names.get(group):
                examples = central[pd.Index(central).isin(name.supporters)][:_EXAMPLES]
                row["support"], row["mixed"] = len(name.supporters), name.is_mixed
                row["alternatives"] = "; ".join(name.alternatives)
                row["supporting_titles"] = " | ".join(titles[examples])
            rows.append(row)
        return pd.DataFrame(rows)

    def members(self) -> pd.DataFrame:
        """A row for each paper of each group. Groups beyond `top` have no label."""
        ids = np.concatenate(list(self._groups.values()))
        groups = [group for group, members in self._groups.items() for _ in members]
        labels = [self._labels.get(group, "") for group in groups]
        titles = self._papers.table["title"].loc[ids].to_numpy()
        table = pd.DataFrame({"paper_id": ids, "group": groups, "label": labels, "title": titles})
        if self._names:
            pairs = {(g, paper) for g, name in self._names.items() for paper in name.supporters}
            table["supports_label"] = [pair in pairs for pair in zip(groups, ids, strict=True)]
        return table

    def write_map(self, path: Path) -> None:
        from doc2lora_lab.rendering.map_page import Mapped, write_page
        from doc2lora_lab.rendering.paper_map import MAX_GROUPS, Region, draw_map

        if path.suffix.lower() not in PICTURES:
            raise InputError(f"The name {path} must end in {' or '.join(PICTURES)}.")
        say("Drawing the map")
        ids, is_page = self._papers.ids, path.suffix.lower() == ".html"
        most = _GROUPS_ON_A_PAGE if is_page else MAX_GROUPS
        shown = {group: self._groups[group] for group in islice(self._labels, most)}
        laid_out = to_map(ids, list(shown.values()))
        mask = laid_out | pd.Index(ids).isin(draw(ids, _PAPERS_ON_A_PAGE * is_page, 0))
        drawn = pd.Index(ids[mask])
        regions = [
            Region(
                self._labels[group],
                f"{shortened(group, 20) if self._papers.by else f'cluster {group}'} ({len(own):,})",
                np.flatnonzero(drawn.isin(own)),
                "; ".join(self._names[group].alternatives) if self._names else "",
            )
            for group, own in shown.items()
        ]
        sampled = f"{len(drawn):,} of the " * (len(drawn) < len(mask))
        largest = f"The {len(shown)} largest of " * (len(shown) < len(self._groups))
        named = "named in their papers' words, with" if self._names else "named by"
        note = (
            f"{sampled}{len(mask):,} papers of {self._papers.name}; similar ones lie near each "
            f"other. {largest}{len(self._groups):,} groups, with their sizes, {named} "
            f"{description(self._encoder.record)}."
        )
        places = lay_out_beside(self._components[mask], laid_out[mask])
        if is_page:
            papers = self._papers.corpus.read("papers", Mapped._fields)[mask]
            rows = papers.astype({"year": "Int64"}).astype(object).where(papers.notna(), None)
            write_page(path, places, [*map(Mapped._make, rows.to_numpy())], regions, note)
        else:
            draw_map(path, places, regions, note)

    @cached_property
    def _components(self) -> np.ndarray:
        return components(self._papers.ids, self._vectors)


def _decodes(encoder: Encoder, method: Method | None, steering: Steering) -> bool:
    """Whether labels are decoded. By default they are not with D2L-small, whose labels are poor."""
    space, steered = encoder.choice.space, steering != Steering()
    if method not in (None, *get_args(Method)):
        raise InputError(f"The method is phrases or decode, not {method!r}.")
    if not 0 < steering.scale < math.inf:
        raise InputError(f"--scale must be a number above 0, not {steering.scale:g}.")
    if (tokens := steering.max_new_tokens) is not None and tokens < 1:
        raise InputError(f"--max-new-tokens must be at least 1, not {tokens}.")
    if method == "phrases" and steered:
        raise InputError(
            "--prompt, --scale and --max-new-tokens steer a decode. Leave them out, or --method."
        )
    if method is None and not steered:
        is_small = isinstance(space, D2lSpace) and space.is_small
        # Only loading it shows whether a user's own class decodes.
        decodes = space.decodes and not is_small and hasattr(encoder.space, "decode")
    else:
        decodes = method != "phrases"
    encoder.choice.require("decoding" if decodes else "queries")
    if decodes:
        encoder.decoder()
    return decodes
