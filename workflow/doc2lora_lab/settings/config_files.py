"""Config files, read and merged as Snakemake does, but with errors that name the line."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from snakemake.common.configfile import load_configfile
from snakemake.exceptions import WorkflowError
from snakemake.utils import update_config

from doc2lora_lab.errors import InputError, first_line

# Settings that are text and may look like a number.
_TEXTS = {"name", "label", "sheet", "revision", "skip", "corpus", "space", "code", "topics"}
_TEXTS |= {"topic_columns", "account", "gpu_account", "partition", "gpu_partition", "folder"}


def read_configs(files: Iterable[Path]) -> dict[str, Any]:
    """Later files override earlier ones."""
    config: dict[str, Any] = {}
    for path in files:
        update_config(config, _read(path))
        refuse_misreadings(path)
    return config


def refuse_misreadings(path: Path) -> None:
    """YAML readers keep only the last of two `spaces:`, and read the name 2024_01 as 202401."""
    pending, seen = [], set()
    with suppress(yaml.YAMLError):  # Not all JSON is YAML.
        pending.append(yaml.compose(path.read_bytes(), yaml.SafeLoader))
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                name, line = str(key.value), key.start_mark.line + 1
                if name in lines and name != "<<":
                    raise InputError(
                        f"{path} has the key `{name}` twice, at lines {lines[name]} and {line}. "
                        "Merge them, or remove one."
                    )
                lines[name] = line
                pending.append(value)
                values = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for text in [key, *values] if name in _TEXTS else [key]:
                    _refuse_respelled(path, text)


def _refuse_respelled(path: Path, node: yaml.Node) -> None:
    if node.tag.endswith((":int", ":float")):
        number = yaml.safe_load(node.value)
        if str(number) != node.value:
            raise InputError(
                f"{path}, line {node.start_mark.line + 1}: YAML reads {node.value} as the number "
                f'{number}. Put it in quotes: "{node.value}".'
            )


def _read(path: Path) -> dict[str, Any]:
    try:
        return load_configfile(path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}.") from error
    except WorkflowError as error:
        cause = error.__context__
        # The error that knows the line may be wrapped in another.
        while cause and isinstance(cause.__context__, yaml.YAMLError):
            cause = cause.__context__
        if isinstance(cause, yaml.MarkedYAMLError) and cause.problem_mark:
            problem = f"line {cause.problem_mark.line + 1}: {cause.problem}"
            hint = " Indent with spaces." if "\\t" in problem else ""
            if "\xa0" in path.read_text("utf-8"):
                hint = " The file has a no-break space, as text from a web page may. Retype it."
            raise InputError(f"{path} is not valid YAML, at {problem}.{hint}") from error
        if isinstance(cause, yaml.YAMLError):
            raise InputError(f"{path} is not valid YAML: {first_line(cause)}.") from error
        raise InputError(
            f"{path} must hold keys and values, such as `name: mine`, at its top level."
        ) from error
