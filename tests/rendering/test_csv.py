import csv
import io

import pytest

from doc2lora_lab.rendering.tables import as_csv
from doc2lora_lab.stats.summary import Cell, Summary


@pytest.mark.parametrize("ending", ["\r", "\n", "\r\n"])
def test_a_line_break_in_a_text_starts_no_row(ending):
    written = as_csv(Summary("", "", [Cell("row", "column", text=f"one{ending}=2+2")]))
    (cell,) = csv.DictReader(io.StringIO(written, newline=""))
    assert cell["text"] == "one\n=2+2"
