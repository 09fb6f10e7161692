"""A topic hierarchy as a config writes it."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from doc2lora_lab.corpora.hierarchy import ROOT, Hierarchy, Node, Role
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.settings.base import Inert, Section, listed

_SHIPPED = {name: PACKAGE / f"settings/{name}.yaml" for name in ("pacs", "openalex_physics")}


def _quoted(value: Any) -> Any:
    if isinstance(value, int | float):
        raise ValueError(f"{value} must be in quotes: YAML reads 05.40 as 5.4, and 010 as 8")
    return " ".join(value.split()) if isinstance(value, str) else value


_Text = Annotated[str, Field(min_length=1), BeforeValidator(_quoted)]


class NodeSettings(Section):
    name: _Text
    """The reference that its labels are scored against."""
    code: _Text | None = None
    """Its key, also in a file of labels. Put digits in quotes. The default is its name."""
    topics: Annotated[list[_Text], BeforeValidator(listed)] = Field(default_factory=list)
    """It holds the papers with one of these, and those of its children. The default is its code."""
    published_name: _Text | None = None
    """The reference under `references: published`. The default is its name."""
    role: Role = "scored"
    """An `extra` node joins only Tables 5 and 6, and a `context` node only Figure 1c."""
    inferred: bool = False
    """Whether to say under each table that its topics are a guess."""
    children: list["NodeSettings"] = Field(default_factory=list)
    """The nodes below it, with these same keys."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str | int | float) else value

    def flatten(self, parent: str, depth: int) -> Iterator[Node]:
        code = self.code or self.name
        below = [node for child in self.children for node in child.flatten(code, depth + 1)]
        topics = {topic.casefold() for topic in self.topics or [code]}
        topics.update(*(node.topics for node in below))
        names = self.name, self.published_name or self.name
        yield Node(code, *names, parent, depth, tuple(sorted(topics)), self.role, self.inferred)
        yield from below


class HierarchySettings(Section):
    scheme: str
    """Which of the corpus's topics to read, such as `keyword`, `journal` or `pacs`."""
    match: Literal["exact", "prefix"] = "exact"
    """`prefix` is for codes. Letter case never counts."""
    primary_only: bool = False
    """Whether only a paper's first topic counts."""
    root: _Text = "All papers"
    """The name of the node that holds every classified paper."""
    levels: list[_Text] = Field(default_factory=list)
    """The names of the levels below the root."""
    note: Inert[str] = ""
    """A sentence for under the tables, such as who made the grouping."""
    nodes: list[NodeSettings] = Field(min_length=1)
    """The top-level nodes. A node may be written as just its name."""

    @model_validator(mode="before")
    @classmethod
    def _shipped(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value not in _SHIPPED:
            raise ValueError(f"write {', '.join(_SHIPPED)}, or a `scheme` and its `nodes`")
        return yaml.safe_load(_SHIPPED[value].read_bytes())

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        hierarchy = self.flatten()
        for what, names in {
            "nodes": [node.code for node in hierarchy.nodes],
            "rows of Table 12": [node.title for node in hierarchy.nodes],
            "levels": list(hierarchy.levels),
        }.items():
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two {what} are called {repeated[0]!r}; rename one")
        if not hierarchy.scored():
            raise ValueError("at least one node must have the role `scored`")
        return self

    def flatten(self) -> Hierarchy:
        root = Node(ROOT, self.root, self.root, None, 0, (), "extra")
        nodes = (root, *(node for top in self.nodes for node in top.flatten(ROOT, 1)))
        depth = max(node.depth for node in nodes)
        unnamed = (f"level {level + 1}" for level in range(len(self.levels), depth))
        levels = (ROOT, *self.levels[:depth], *unnamed)
        by_prefix = self.match == "prefix"
        return Hierarchy(nodes, levels, self.scheme, by_prefix, self.primary_only, self.note)
