"""Which edits change a digest of code, and so a stamp."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from doc2lora_lab.resources import PACKAGE, workflow_root
from doc2lora_lab.settings.models import spaces
from doc2lora_lab.store import code

MODULE = "doc2lora_lab.stages.embed"
SOURCE = '''def half(x, *, by=2):
    """Of a number."""
    return x / by if x else f"{x:>3} is none"
'''


def digest(**space):
    return code.code_digest(MODULE, {"spaces": [spaces.CustomSpace.model_validate(space)]})


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A class whose arithmetic lies two imports away."""
    monkeypatch.chdir(tmp_path)
    Path("lab/parts").mkdir(parents=True)
    Path("lab/__init__.py").write_text("raise SystemError")
    Path("lab/space.py").write_text("import numpy\ndef embed():\n    import lab.parts.outer\n")
    Path("lab/parts/outer.py").write_text("from .. import inner")
    Path("lab/inner.py").write_text(SOURCE)
    return Path("lab/inner.py")


@pytest.mark.parametrize("reference", ["lab/space.py:Space", "lab.space:Space"])
@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("Of a number.", "Reworded.", False),
        ('    """Of a number."""\n', "", False),
        ("x / by if", "(\n  x/by  # Why.\n) if", False),
        ("x / by", "x // by", True),
        ("by=2", "by=2.0", True),
        ("by=2", "by='2'", True),
        ("x / by", "by / x", True),
        (":>3", ":>4", True),
        ("def half", "def def", True),
    ],
)
def test_what_an_own_class_imports_counts_but_not_its_comments(own, reference, old, new, counts):
    before = digest(kind="custom", **{"class": reference})
    own.write_text(SOURCE.replace(old, new))
    assert (digest(kind="custom", **{"class": reference}) != before) == counts


def test_a_class_that_is_gone_as_in_a_bundle_has_a_digest():
    assert digest(kind="custom", **{"class": "gone.py:A"}) == digest(
        kind="custom", **{"class": "gone.too:A"}
    )


def test_an_unknown_module_is_refused():
    with pytest.raises(ModuleNotFoundError):
        code.code_digest("doc2lora_lab.stages.embedd")


def test_every_python_gives_a_tree_the_same_digest():
    assert code._parsed(SOURCE.encode()).digest[:16] == "7c929c130c0150c1"


def test_an_edit_changes_the_digests_of_just_the_models_that_use_it(tmp_path):
    package = tmp_path / "workflow/doc2lora_lab"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("*.safetensors"))
    shutil.copytree(workflow_root() / "envs", tmp_path / "envs")
    script = f"""from doc2lora_lab.settings.models.spaces import *
from doc2lora_lab.store.code import code_digest
for space in [D2lSpace(kind="d2l"), IcaeSpace(kind="icae"), Specter2Space(kind="specter2"),
              Vec2TextSpace(kind="vec2text"), T2lSpace(kind="t2l")]:
    print(space.kind, code_digest({MODULE!r}, space))"""

    def digests():
        command = [sys.executable, "-c", script]
        return set(subprocess.check_output(command, cwd=package.parent, text=True).splitlines())

    before = digests()
    for file in package.rglob("*.py"):
        file.write_text(f"# A comment.\n{file.read_text()}")
    for file in [next(package.rglob("perceiver.py")), tmp_path / "envs/specter2_worker.py"]:
        file.write_text(f"{file.read_text()}EDITED = 1\n")
    settings = package / Path(spaces.__file__).relative_to(PACKAGE)
    settings.write_text(
        settings.read_text().replace('"factors"] = "task"', '"factors"] = "encoder"')
    )
    assert {line.split()[0] for line in digests() - before} == {"d2l", "specter2", "t2l"}


def install(folder, name, version, module=None, requires=()):
    """A library with an empty module, in place of any earlier version."""
    for earlier in folder.glob(f"{name}-*"):
        shutil.rmtree(earlier)
    (info := folder / f"{name}-{version}.dist-info").mkdir(parents=True)
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    (info / "METADATA").write_text("\n".join(lines))
    if module:
        (folder / f"{module}.py").touch()
        (info / "top_level.txt").write_text(module)


def test_an_upgrade_changes_the_digests_of_just_the_models_that_use_the_library(tmp_path):
    (tmp_path / "own.py").write_text("import pooling")
    script = f"""import sys
from doc2lora_lab.settings.models.spaces import *
from doc2lora_lab.store.code import code_digest
for space in [TextEncoderSpace(kind="sentence_transformer", model="a/b"), IcaeSpace(kind="icae"),
              CustomSpace(kind="custom", **{{"class": "own.py:Space"}}),
              Specter2Space(kind="specter2", python="worker/bin/python")]:
    print(space.kind, code_digest({MODULE!r}, space))
assert "torch" not in sys.modules"""
    site, known = tmp_path / "site-packages", set()

    def changed():
        env = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{PACKAGE.parent}"}
        lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
        new = set(lines.decode().splitlines()) - known
        known.update(new)
        return {line.split()[0] for line in new}

    install(site, "py_pooling", "1.0", "pooling", ["summing>=1", "plots; extra == 'all'"])
    install(site, "summing", "1.0")
    assert len(changed()) == 4
    site = site.rename(tmp_path / "dist-packages")
    for name, version in {"summing": "1.0", "plots": "2.0", "rich": "99"}.items():
        install(site, name, version)
    assert not changed()
    install(site, "summing", "1.1")
    install(tmp_path / "worker/lib/python3.11/site-packages", "adapters", "2.0")
    assert changed() == {"custom", "specter2"}
    install(site, "py_pooling", "2.0", "pooling")
    install(site, "sentence_transformers", "99")
    assert changed() >= {"custom", "sentence_transformer"}


def test_of_the_settings_only_the_code_that_a_step_uses_counts(tmp_path):
    package = tmp_path / "doc2lora_lab"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("*.safetensors"))
    script = """from doc2lora_lab.store.code import code_digest
for step in ["corpus", "embed", "tuples"]:
    print(step, code_digest(f"doc2lora_lab.stages.{step}"))"""
    known = set()

    def changed_by(file, old, new):
        text = (package / "settings" / file).read_text()
        assert old in text
        (package / "settings" / file).write_text(text.replace(old, new))
        lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        fresh = set(lines.splitlines()) - known
        known.update(fresh)
        return {line.split()[0] for line in fresh}

    assert len(changed_by("corpora.py", "", "")) == 3
    heading = "class TableSource(CorpusSource):\n"
    assert not changed_by("corpora.py", heading, f"{heading}    new_setting: int = 0\n")
    assert not changed_by("models/spaces.py", "    | VectorsSpace,", "    | VectorsSpace | None,")
    # `read_table` calls this method of a class that it does not import itself.
    assert changed_by("corpora.py", "def given(self)", "def given(self, _=0)") == {"corpus"}
    assert "corpus" in changed_by("base.py", "str(path).strip()", "str(path)")
