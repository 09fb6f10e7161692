"""Shows that the GPU rehearsal notices each tensor that is left on the wrong device.

Run as a script. Every place in `models/` and `transform/` that moves a tensor, or makes one on a
device, is switched off in turn, and the tests that reach it are run again. It fails if they pass.
"""

import ast
import builtins
import copy
import sys
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

REHEARSAL = Path(__file__).parents[1] / "models/test_gpu_rehearsal.py"
_ONLY_FOR_MPS = "on CUDA, the tensor is there already"
_SAVED = "safetensors copies it too"
HARMLESS = {
    "features.py: module.weight.data.to(device, torch.bfloat16)": _ONLY_FOR_MPS,
    "features.py: rounded.to(model.device, model.dtype)": _ONLY_FOR_MPS,
    "export.py: f[0].cpu()": _SAVED,
    "model.py: p.detach().cpu()": _SAVED,
    "initialisation.py: output[later].float().std(0).median().cpu()": "it goes back to the device",
}
"""Places where CUDA too would give the same result, and why."""


def without_the_move(call):
    """The same call with its tensor left where it is, or None if it moves none."""
    function, kept = ast.unparse(call.func), copy.deepcopy(call)
    first = ast.unparse(call.args[0]) if call.args else ""
    if function == "send":
        return call.args[0]
    if function.endswith(".cpu"):
        return call.func.value
    if function.endswith(".to") and any(word in first for word in ("device", "where", "cpu")):
        kept.args.pop(0)
        return kept if kept.args else call.func.value
    if function.startswith("torch.") or function.endswith("from_pretrained"):
        kept.keywords = [k for k in kept.keywords if k.arg not in ("device", "device_map")]
        return kept if len(kept.keywords) < len(call.keywords) else None
    return None


class Switches(ast.NodeTransformer):
    """Rewrites each move as `unmoved if is_off(PLACE) else moved`, and is a plugin of pytest."""

    def __init__(self):
        self.places, self.reached_by, self.off, self.test = [], defaultdict(dict), None, None
        self.file = ""

    def visit_Call(self, node):
        place = (f"{self.file}: {ast.unparse(node)}", node.lineno)
        moves = without_the_move(node) is not None
        node = self.generic_visit(node)
        if not moves:
            return node
        self.places.append(place)
        asked = ast.Call(ast.Name("is_off", ast.Load()), [ast.Constant(place)], [])
        return ast.copy_location(ast.IfExp(asked, without_the_move(node), node), node)

    def is_off(self, place):
        self.reached_by[place][self.test] = True
        return place == self.off

    def pytest_runtestloop(self, session):
        from doc2lora_lab.models import language_model

        def passes(test):
            self.test = test
            language_model._in_use.clear()
            other = next(item for item in session.items if item is not test)
            return not any(r.failed for r in runtestprotocol(test, log=False, nextitem=other))

        if failing := [test.name for test in session.items if not passes(test)]:
            pytest.exit(f"{failing} fail as they are", 1)
        missed = 0
        for place in self.places:
            text, line = self.off = place
            noticed = next((t.name for t in list(self.reached_by[self.off]) if not passes(t)), None)
            missed += not (noticed or text in HARMLESS)
            print(f"{noticed or HARMLESS.get(text, 'NOT NOTICED')}: line {line} of {text}")
        pytest.exit(f"{missed} of {len(self.places)} places went unnoticed", int(missed > 0))


def main():
    switches, get_code = Switches(), SourceFileLoader.get_code

    def with_switches(loader, name):
        if not name.startswith(("doc2lora_lab.models.", "doc2lora_lab.transform.")):
            return get_code(loader, name)
        switches.file = Path(loader.path).name
        tree = switches.visit(ast.parse(loader.get_source(name)))
        return compile(ast.fix_missing_locations(tree), loader.path, "exec")

    SourceFileLoader.get_code, builtins.is_off = with_switches, switches.is_off
    sys.exit(pytest.main([str(REHEARSAL), "--quiet", "--tb=no", "-k", "not refuses"], [switches]))


if __name__ == "__main__":
    main()
