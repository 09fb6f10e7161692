"""Letters, with their arithmetic in a second file that is in no key, and a way to edit that."""

import shutil
from pathlib import Path

from support import counting_space

SETTINGS = {"kind": "custom", "class": "edited.py:Edited", "options": {"log": "calls.log"}}
_CLASS = """import sys

# Tests load it many times in one process, and edit within a second.
sys.modules.pop("arithmetic", None)
sys.path.insert(0, __file__.removesuffix("edited.py"))
import arithmetic
from counting import Letters

del sys.path[0]


class Edited(Letters):
    def embed(self, texts):
        return arithmetic.finish(super().embed(texts))

    def decode(self, points, prompts):
        texts = super().decode(points, prompts)
        return [p if p == "constant" else text for p, text in zip(prompts, texts)]
"""


def write(folder):
    shutil.copy(counting_space.__file__, folder / "counting.py")
    (folder / "edited.py").write_text(_CLASS)
    (folder / "arithmetic.py").write_text("def finish(counts):\n    return counts\n")


def edit(old, new, folder=Path()):
    file = folder / "arithmetic.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
