"""What all sections of the configuration share."""

import difflib
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NewType, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def nearest(word: str, choices: list[str]) -> str:
    return difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]


def _quoted(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError("put it in double quotes, or YAML reads its braces as a mapping")
    return value


def _check_template(template: str) -> str:
    if "\\n" in template:
        raise ValueError("\\n is a line break only between double quotes, so put it in those")
    slots = {
        (name, spec, conversion)
        for _, name, spec, conversion in string.Formatter().parse(template)
        if name is not None
    }
    if "{{" in template or not slots or slots - {("title", "", None), ("abstract", "", None)}:
        raise ValueError("a template holds {title}, {abstract} or both, and no other braces")
    return template


def _as_list(value: Any) -> Any:
    """`--config skip=a,b` arrives as one string."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int) else value


def listed(value: Any) -> Any:
    """One item may stand for a list of it."""
    return value if isinstance(value, list) else [value]


def _once_each(items: list[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _not_blank(path: Any) -> Any:
    """An empty path would stand for the working directory."""
    if path is None or isinstance(path, list | dict) or not str(path).strip():
        raise ValueError(f"needs one path, not {'nothing' if path is None else repr(path)}")
    return path


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
"""Names become parts of paths."""
Names = Annotated[list[Name], BeforeValidator(_as_list), AfterValidator(_once_each)]
Years = Annotated[list[Annotated[int, Field(gt=0)]], BeforeValidator(_as_list)]
Template = Annotated[str, BeforeValidator(_quoted), AfterValidator(_check_template)]
Colour = Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]

InputPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(Path.expanduser)]
"""A file or folder that must exist before any job starts."""

ModelName = NewType("ModelName", str)
"""A hub name or local path. Caches are keyed on the model's content, never on this string."""

_T = TypeVar("_T")
_INERT = "inert"
Inert = Annotated[_T, _INERT]
"""A setting that cannot move a number: a look, a place, or how work is shared out and sent.

Any other that is not the paper's makes a run's setup not the paper's.
"""


class Section(BaseModel):
    # Built on first use: every step imports this package, and most need few of its sections.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if values is None:  # A heading whose keys are all commented out.
            return {}
        if isinstance(values, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            if unknown := [str(key) for key in values if key not in known]:
                hints = [f"{key!r} (did you mean {nearest(key, known)!r}?)" for key in unknown]
                raise ValueError(f"unknown key {', '.join(hints)}")
            # Likewise a list or mapping whose entries are all commented out.
            optional = {
                f.alias or name for name, f in cls.model_fields.items() if f.default_factory
            }
            return {k: v for k, v in values.items() if v is not None or k not in optional}
        return values

    def counted(self) -> dict[str, Any]:
        """The settings that can move a number, which are all but the inert ones."""
        fields = type(self).model_fields
        return {name: value for name, value in self if _INERT not in fields[name].metadata}

    def input_paths(self) -> list[Path]:
        """Every file and folder named in this section or below it."""
        return list(_paths_in(self))


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Section | dict):
        for item in dict(value).values():
            yield from _paths_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)
