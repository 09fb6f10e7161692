"""A whole run's settings, and what follows from them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, StrictBool, model_validator

from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE
from doc2lora_lab.methods.requests import RequestBuilder
from doc2lora_lab.settings.archive import ArchiveSettings
from doc2lora_lab.settings.base import Inert, Name, Names, Section, nearest
from doc2lora_lab.settings.benchmarks import (
    BenchmarkSettings,
    BootstrapSettings,
    TransformSettings,
)
from doc2lora_lab.settings.cluster import ClusterSettings
from doc2lora_lab.settings.corpora import ArchiveSource, CorpusSettings
from doc2lora_lab.settings.experiments import ExperimentSections
from doc2lora_lab.settings.models.judges import JudgeSettings, JudgingSettings, clashes
from doc2lora_lab.settings.models.methods import MethodSettings, SpaceMethod
from doc2lora_lab.settings.models.spaces import ActPatchSpace, SpaceSettings
from doc2lora_lab.settings.openalex import OpenAlexSettings, WorksSource
from doc2lora_lab.stats.summary import CHANCE_LABEL, NO_TEXT_LABEL, UNRELATED_LABEL

# Okabe and Ito's colours, then Paul Tol's muted ones: distinct to colour-blind readers.
_PALETTE = [
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#44AA99", "#000000", "#AA4499"),
]
SHARED_FOLDERS = ("store", "downloads", "openalex", "set-aside")
"""Under results/, beside the runs."""
LABELLED = ["corpora", "spaces", "methods", "judges"]
"""The sections whose entries have a label and can be skipped."""
_CONTROLS = {"spaces": [CHANCE_LABEL, NO_TEXT_LABEL], "methods": [UNRELATED_LABEL]}


class Settings(ExperimentSections):
    extends: Inert[Name | None] = None
    """A packaged config, such as `paper`, that lies beneath this one. An entry of another `kind`
    replaces that config's, and a corpus, space, method or judge set to `false` is removed."""
    name: Inert[Name] = "run"
    """The run's files go to `results/NAME/`."""
    protocol: Literal["appendix", "as_published"] = "appendix"
    """Whether to follow the paper's text, or the authors' code."""
    appendix: None = None
    """Settings that hold under this protocol only, beneath all others."""
    as_published: None = None
    """Likewise, for the other protocol."""
    skip: Names = Field(default_factory=list)
    """Corpora, spaces, methods or judges to leave out. Their inputs need not exist, and tables list
    them as not run."""
    device: Inert[str] = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`auto`, `cpu`, `mps`, `cuda` or `cuda:N`."""
    max_tokens: PositiveInt | None = None
    """The token limit of every space that sets none."""
    cluster: Inert[ClusterSettings] = ClusterSettings()
    """The SLURM cluster. No result depends on these keys, and changing one reruns nothing."""
    from_bundle: Inert[bool] = False
    """Build the tables and figures from an unpacked bundle, and run nothing before them."""
    from_archive: Inert[StrictBool] = False
    """A preset: `config/paper.yaml` and `archive.scores: true` lie beneath the config."""
    fail_on_drift: Inert[bool] = False
    """Whether the targets `comparison` and `all` fail if a value drifts from the paper's."""

    archive: ArchiveSettings = ArchiveSettings()
    """The archive of results that the paper's authors published."""
    openalex: OpenAlexSettings = OpenAlexSettings()
    """Where OpenAlex works come from."""
    corpora: dict[Name, CorpusSettings] = Field(min_length=1)
    """The sets of papers, by name."""
    spaces: dict[Name, SpaceSettings] = Field(min_length=1)
    """The embedding spaces, by name."""
    methods: dict[Name, MethodSettings] = Field(default_factory=dict)
    """Whatever answers a request with text, by name."""
    judges: dict[Name, JudgeSettings] = Field(default_factory=dict)
    """The models that compare labels, by name."""
    judging: JudgingSettings = JudgingSettings()
    """What holds for all the judges."""
    reference_space: Name | None = None
    """The space in which central members and distant pairs are picked. It embeds the whole
    corpus."""
    scorer: Name | None = None
    """The space that embeds generated text."""
    transform: TransformSettings = TransformSettings()
    """The training of g_θ."""
    benchmarks: BenchmarkSettings = BenchmarkSettings()
    """The retrieval benchmarks."""
    bootstrap: BootstrapSettings = BootstrapSettings()
    """The error bars of every table."""

    @model_validator(mode="before")
    @classmethod
    def _label_by_key(cls, values: Any) -> Any:
        labelled = {
            section: {
                key: {"label": _default_label(key, entry, values)} | entry
                if isinstance(entry, dict)
                else entry
                for key, entry in entries.items()
            }
            for section in LABELLED
            if isinstance(entries := values.get(section), dict)
        }
        return values | labelled

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        problems = [
            f"{key} names {name!r}, which is not defined"
            + (f" (did you mean {nearest(name, list(defined))!r}?)" if defined else "")
            for key, names, defined in self.references()
            for name in names
            if name is not None and name not in defined
        ]
        for section in LABELLED:
            labels = [entry.label for entry in getattr(self, section).values()]
            repeated = {label for label in labels if labels.count(label) > 1}
            problems += [f"two {section} have the label {label!r}" for label in sorted(repeated)]
            problems += [
                f"{section} cannot have the label {label!r}, which names a control in the tables"
                for label in labels
                if label in _CONTROLS.get(section, ())
            ]
        for name, corpus in self.active_corpora().items():
            source, given = corpus.source, self.transform.tuples.file is not None
            if isinstance(source, WorksSource) and (fault := source.problem(self.openalex, given)):
                problems.append(f"corpora.{name} {fault}")
        if self.name.lower() in SHARED_FOLDERS:
            problems.append(f"name cannot be {self.name!r}, a folder that all runs share")
        problems += [
            f"archive names {name!r} as the checkpoint {model}, but it is no space of the kind d2l"
            for name, model in [*self.archive.transforms.items(), *self.archive.compare.items()]
            if model not in ("sbert", "instructor")
            if name in self.spaces and self.spaces[name].kind != "d2l"
        ]
        problems += self._unfit_methods()
        problems += clashes(self.active_judges())
        if problems:
            raise ValueError("; ".join(problems))
        return self

    def _unfit_methods(self) -> Iterator[str]:
        spaces = {name: self.spaces.get(self.space_of(name) or "") for name in self.methods}
        for name, space in spaces.items():
            if space and not space.decodes:
                yield f"methods.{name}.space names {self.space_of(name)!r}, which cannot be decoded"
        for key, names, needs_space in self.methods_named():
            for name in (name for name in names if name in self.methods):
                if not (self.space_of(name) if needs_space else self.methods[name].blends):
                    yield f"{key} names {name!r}, which cannot decode a mixture of two papers"
        baseline = self.actpatch.baseline
        if (space := spaces.get(baseline or "")) and not isinstance(space, ActPatchSpace):
            yield f"actpatch.baseline names {baseline!r}, whose space is not of the kind actpatch"
        if baseline and baseline == self.actpatch.method:
            yield "actpatch.method and actpatch.baseline name the same method"

    def references(self) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
        """Each key that refers to entries by name, its names, and the entries it may name."""
        benchmarks, replace = self.benchmarks, self.benchmarks.disambiguation.replace
        yield "skip", self.skip, {k: v for s in LABELLED for k, v in getattr(self, s).items()}
        yield "transform.corpus", [self.transform.corpus], self.corpora
        yield "transform.batch_size_by_space", self.transform.batch_size_by_space, self.spaces
        yield "benchmarks.main", [benchmarks.main], self.spaces
        yield "benchmarks.baselines", benchmarks.baselines or [], self.spaces
        yield "benchmarks.adapted", benchmarks.adapted, self.spaces
        yield "benchmarks.rivals", benchmarks.rivals, self.spaces
        yield "benchmarks.base_models", benchmarks.base_models, self.spaces
        yield "benchmarks.disambiguation.replace", [*replace, *replace.values()], self.spaces
        yield "benchmarks.controls.retrain_spaces", benchmarks.controls.retrain_spaces, self.spaces
        yield "archive.transforms", self.archive.transforms, self.spaces
        yield "archive.compare", self.archive.compare, self.spaces
        yield "reference_space", [self.reference_space], self.spaces
        yield "scorer", [self.scorer], self.spaces
        yield "labeling.corpus", [self.labeling.corpus], self.corpora
        yield "labeling.methods", self.labeling.methods or [], self.methods
        yield "labeling.unjudged", self.labeling.unjudged, self.methods
        yield "walk.methods", self.walk.methods or [], self.methods
        yield "walk.table", [self.walk.table], self.methods
        yield "mixing.corpus", [self.mixing.corpus], self.corpora
        for key, names, _ in self.methods_named():
            yield key, names, self.methods
        for name, corpus in self.corpora.items():
            if isinstance(corpus.source, ArchiveSource):
                yield f"corpora.{name}.source.means", [corpus.source.means], self.spaces
        for name in self.methods:
            yield f"methods.{name}.space", [self.space_of(name)], self.spaces
        for name, space in self.spaces.items():
            yield f"spaces.{name}.max_tokens_by_corpus", space.max_tokens_by_corpus, self.corpora
            yield f"spaces.{name}.files", space.vector_files() or {}, self.corpora
            if (fit_on := getattr(space, "fit_on", None)) and name not in self.skip:
                yield f"spaces.{name}.fit_on", [fit_on], self.active_corpora()

    def active_corpora(self) -> dict[str, CorpusSettings]:
        return {name: corpus for name, corpus in self.corpora.items() if name not in self.skip}

    def active_spaces(self) -> dict[str, SpaceSettings]:
        return {name: space for name, space in self.spaces.items() if name not in self.skip}

    def active_methods(self) -> dict[str, MethodSettings]:
        return {
            name: method
            for name, method in self.methods.items()
            if name not in self.skip and self.space_of(name) not in self.skip
        }

    def active_judges(self) -> dict[str, JudgeSettings]:
        return {name: judge for name, judge in self.judges.items() if name not in self.skip}

    def has_vectors(self, space: str | None, corpus: str) -> bool:
        if space not in self.active_spaces() or corpus not in self.active_corpora():
            return False
        files = self.spaces[space].vector_files()
        return files is None or corpus in files

    def space_of(self, method: str) -> str | None:
        entry = self.methods[method]
        return entry.space if isinstance(entry, SpaceMethod) else None

    def builder(
        self, method: str, experiment: str, corpus: str | None = None, **fixed: Any
    ) -> RequestBuilder:
        """How an experiment uses a method. `fixed` is what it asks of all, such as the prompt.

        The method's departures for the experiment come first, then `fixed`, the method's own
        settings, and those of its space.
        """
        entry, fields = self.methods[method], dict[str, Any]()
        if space := self.space_of(method):
            own = self.spaces[space]
            fields = {
                "template": own.template or STANDARD_TEMPLATE,
                "max_tokens": self.token_limit(space, corpus or ""),
            }
        fields |= entry.builder() | fixed
        if departure := entry.experiments.get(experiment):  # type: ignore[call-overload]
            fields |= departure.model_dump(exclude_none=True)
        return RequestBuilder(method=method, label=entry.label, **fields)

    def template(self, space: str, corpus: str) -> str:
        return self.corpora[corpus].template or self.spaces[space].template or STANDARD_TEMPLATE

    def token_limit(self, space: str, corpus: str) -> int | None:
        own = self.spaces[space]
        return own.max_tokens_by_corpus.get(corpus) or own.max_tokens or self.max_tokens

    def colours(self) -> dict[str, str]:
        """One colour per label, the same in every figure.

        A figure shows methods or spaces, so when the palette runs out a space may repeat the colour
        of a method, though not that of a space before it.
        """
        colours = {e.label: e.colour for e in self.spaces.values() if e.colour}
        colours |= {e.label: e.colour for e in self.methods.values() if e.colour}

        def colour_of(label: str, beside: list[str]) -> str:
            uses = Counter(colours.values())
            taken = [colours[other] for other in beside]
            best = min(_PALETTE, key=lambda colour: (taken.count(colour), uses[colour]))
            return colours.setdefault(label, best)

        for name, method in self.methods.items():
            if not method.colour:
                space = self.space_of(name)
                colours[method.label] = colour_of(
                    (self.spaces[space] if space else method).label, []
                )
        labels = [space.label for space in self.spaces.values()]
        for position, label in enumerate(labels):
            colour_of(label, labels[:position])
        return colours

    @property
    def reads_corpora(self) -> bool:
        """False if the run starts from scores that were made elsewhere."""
        return not (self.from_bundle or self.archive.scores)

    def missing_inputs(self) -> dict[str, list[str]]:
        """The absent paths of everything that is not skipped, by the key that names them."""
        sections: dict[str, Section] = {}
        for key, value in self:
            if key in LABELLED:
                sections |= {
                    f"{key}.{n}": entry for n, entry in value.items() if n not in self.skip
                }
            elif isinstance(value, Section):
                sections[key] = value
        if not any(isinstance(c.source, WorksSource) for c in self.active_corpora().values()):
            del sections["openalex"]
        if self.archive.scores:
            read = ("archive", f"spaces.{self.scorer}")
            sections = {key: section for key, section in sections.items() if key in read}
        absent = {
            key: [str(path) for path in dict.fromkeys(section.input_paths()) if not path.exists()]
            for key, section in sections.items()
        }
        return {key: paths for key, paths in absent.items() if paths}


def _default_label(key: str, entry: dict[str, Any], config: dict[str, Any]) -> Any:
    """An entry's key, or for a method on a space, the label of that space."""
    name, spaces = entry.get("space"), config.get("spaces")
    space = spaces.get(name) if isinstance(name, str) and isinstance(spaces, dict) else None
    return space.get("label", name) if isinstance(space, dict) else key
