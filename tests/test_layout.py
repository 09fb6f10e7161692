"""The conventions that the layout rests on."""

import ast
import inspect
import re
from collections import Counter

import pytest

from doc2lora_lab.experiments.registry import EXPERIMENTS
from doc2lora_lab.report import outline
from doc2lora_lab.resources import PACKAGE, workflow_root
from doc2lora_lab.runner.stamps import Stamps
from doc2lora_lab.runner.step import resolve

RULES = workflow_root() / "workflow/rules"
MODULES = sorted(PACKAGE.rglob("*.py"))
STEP = re.compile(r'"((?:stages|experiments|paper|report)(?:\.\w+){2,})"')


def test_no_folder_has_more_than_20_source_files():
    sizes = Counter(path.parent for path in [*MODULES, *RULES.rglob("*.smk")])
    assert {str(folder): size for folder, size in sizes.items() if size > 20} == {}


def test_no_module_only_forwards_names():
    def forwards(path):
        body = ast.parse(path.read_text("utf-8")).body
        others = [node for node in body if not isinstance(node, ast.ImportFrom | ast.Expr)]
        return any(isinstance(node, ast.ImportFrom) for node in body) and not others

    assert [path for path in MODULES if path.name != "__main__.py" and forwards(path)] == []


def test_each_experiment_is_a_folder_a_record_and_a_rule_file():
    folders = {path.parent.name for path in PACKAGE.glob("experiments/*/__init__.py")}
    rule_files = {path.stem for path in RULES.glob("experiments/*.smk")}
    assert folders == rule_files == {"shared", *(experiment.name for experiment in EXPERIMENTS)}


def test_targets_and_sections_have_names_of_their_own():
    names = [*outline.TARGETS, *(f"#{section.key}" for section in outline.SECTIONS)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_every_step_that_a_rule_or_a_module_names_is_a_function():
    files = [*MODULES, *RULES.rglob("*.smk")]
    steps = {step for path in files for step in STEP.findall(path.read_text("utf-8"))}
    assert len(steps) > 60
    assert all(inspect.isfunction(resolve(step)) for step in steps)


@pytest.mark.parametrize("step", ["stages.embed.imbed", "stages.imbed.embed", "embed"])
def test_a_mistyped_step_fails_while_the_rules_are_read(step):
    with pytest.raises(LookupError, match=step):
        Stamps("stamps").once(step)
