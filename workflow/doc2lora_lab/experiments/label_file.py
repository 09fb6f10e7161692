"""Labels made elsewhere, looked up by node."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.tabular import Table
from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.requests import Request


class LabelFile:
    def __init__(self, path: Path, node: str, label: str, where: Mapping[str, str]) -> None:
        self._name, self._labels = path.name, dict[str, str]()
        columns = {column: [column] for column in (node, label, *where)}
        for record in Table(path, columns, required=columns).records(Funnel(), "labels"):
            if any(record.text(column) != value for column, value in where.items()):
                continue
            code, text = record.text(node), record.text(label)
            if self._labels.setdefault(code, text) != text:
                raise InputError(
                    f"{path.name} has a second label for node {code!r} at {record.location}. "
                    "Keep one, or choose one method's rows with `where`."
                )

    def generate(self, requests: Sequence[Request]) -> list[str]:
        if absent := [r.subject for r in requests if r.subject not in self._labels]:
            raise InputError(
                f"{self._name} has no readable row for node {absent[0]!r}. Add one; a spreadsheet "
                "may have dropped the zeros of a code such as 03 or 05.40."
            )
        return [self._labels[request.subject] for request in requests]
