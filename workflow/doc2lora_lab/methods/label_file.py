"""Labels made elsewhere, looked up by node."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.tabular import Table
from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.requests import Request


class LabelFile:
    def __init__(self, path: Path, node: str, label: str, where: Mapping[str, str]) -> None:
        self._name, self._labels, funnel = path.name, dict[str, str](), Funnel()
        columns = {column: [column] for column in (node, label, *where)}
        for record in Table(path, columns, required=columns).records(funnel, "labels"):
            if any(record.text(column) != value for column, value in where.items()):
                continue
            code, text = record.text(node), record.text(label)
            if code and self._labels.setdefault(code, text) != text:
                raise InputError(
                    f"{path.name} has a second label for node {code!r} at {record.location}. "
                    "Keep one, or choose one method's rows with `where`."
                )
        if self._labels and not any(self._labels.values()):
            raise InputError(f"The column {label!r} of {path.name} is empty. Set `label_column`.")
        self._advice = (
            "Add one; a spreadsheet may have dropped the zeros of a code such as 03 or 05.40."
        )
        if rejected := funnel.rejected():
            self._advice = (
                f"Add one, or correct {rejected[0]['location']}: {rejected[0]['reason']}."
            )
        elif where and not self._labels:
            self._advice = f"No row has the values of `where`, {dict(where)}; check their spelling."

    def generate(self, requests: Sequence[Request]) -> list[str]:
        return [self._label(request.subject) for request in requests]

    def _label(self, node: str) -> str:
        if node in self._labels:
            return self._labels[node]
        alike = {text for code, text in self._labels.items() if _folded(code) == _folded(node)}
        if len(alike) != 1:
            raise InputError(f"{self._name} has no readable row for node {node!r}. {self._advice}")
        return alike.pop()


def _folded(code: str) -> str:
    """Editors change capitals and curl apostrophes as one types."""
    return code.casefold().replace("’", "'")
