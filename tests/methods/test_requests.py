"""What a method is shown, and what is made of its answer."""

from dataclasses import replace

import pytest

from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.cleanup import clean
from doc2lora_lab.methods.generators import message
from doc2lora_lab.methods.label_file import LabelFile
from doc2lora_lab.methods.plans import read_entries, read_requests, write_plan
from doc2lora_lab.methods.requests import Group, Paper, Planned, Request, RequestBuilder
from doc2lora_lab.settings.models.methods import InContextMethod

A, B = Paper("1", "On {prompt}", "Spin\nglass  results."), Paper("2", "Untold", None)
PLAIN = RequestBuilder("m", "M", "Go.", 8, template="{title}. {abstract}")


def test_the_in_context_messages_are_the_papers():
    method = InContextMethod(kind="in_context", chat={"kind": "local", "model": "x"})
    builder = replace(PLAIN, **method.builder(), one_line=True, abstract_chars=10)
    assert message(builder.request(builder.group([A, B]))) == (
        "Here are 2 research-paper abstracts from one cluster:\n\n"
        "[1] On {prompt}\nSpin glass\n\n[2] Untold\n\nGo."
    )
    assert message(builder.mixture(A, B, 5 / 12)) == (
        "You are given two short documents:\n\n[A] On {prompt}\nSpin glass\n\n[B] Untold\n\n"
        "Imagine ONE research topic that blends these two in the proportions A:58%, B:42%. Go."
    )


def test_keywords_are_a_texts_first_content_words():
    paper = Paper("1", "Spin-glass results", "We study the spin-glass phase of iron alloys.")
    assert replace(PLAIN, keywords=3).text(paper) == (
        f"Keywords: spin-glass, phase, iron.\n\n{PLAIN.text(paper)}"
    )


def test_every_part_of_a_request_is_in_its_key_and_survives_the_plan(tmp_path):
    base, other = PLAIN.mixture(A, B, 0.5), PLAIN.group([B])
    changes = {"members": PLAIN.mixture(A, B, 0.25).members, "prompt": "No.", "max_new_tokens": 9}
    changes |= {"max_tokens": 5, "norm": "rows", "match": Group(), "scale": 0.0, "subject": "03"}
    changes |= {"options": {"layer": 0}, "message": "{a}", "among": (other, base.members)}
    assert set(Request.__dataclass_fields__) - set(changes) == {"cleanup", "max_chars"}
    requests = [base, *(replace(base, **{name: value}) for name, value in changes.items())]
    assert len({str(request.key_parts()) for request in requests}) == len(requests)
    write_plan(tmp_path, [Planned("m", request, {}) for request in requests])
    assert read_requests(tmp_path, read_entries(tmp_path)) == requests


@pytest.mark.parametrize(
    ("raw", "rule", "expected"),
    [
        ('\n\n**Field: "Quantum Optics".**\nBecause...', "label", "Quantum Optics"),
        ("Cluster label - Fluid dynamics.\r\nmore", "label", "Fluid dynamics"),
        ("Field-effect transistors", "label", "Field-effect transistors"),
        ("Field theory", "label", "Field theory"),
        ("Category: Fruit", "topic", "Fruit"),
        ("The topic is nonlinear\noptics. It concerns light.", "sentence", "nonlinear optics"),
        ("They share these:\n1. Spin waves\n2. Magnons", "sentence", "Spin waves"),
        ("1. Gravity in 2 dimensions\n2", "sentence", "Gravity in 2 dimensions"),
        ("[1] Spin waves. We find", "sentence", "Spin waves"),
        ("The scientific field is: Optics", "sentence", "Optics"),
        ("The topic that they all are about is inflation.", "sentence", "inflation"),
        (" a, b.\nc ", "none", "a, b.\nc"),
        (" \n", "label", ""),
    ],
)
def test_clean_up(raw, rule, expected):
    assert clean(raw, rule) == expected


def test_labels_from_a_file(tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("My labels\n\nNode;Label;Method\n03;Quanta;x\n3;Solids;x\n\n03;Other;y\n")
    requests = [Request(Group(), "", 1, subject=code) for code in ("3", "03")]
    labels = LabelFile(file, "node", "label", {"method": "x"})
    assert labels.generate(requests) == ["Solids", "Quanta"]
    with pytest.raises(InputError, match="second label for node '03'"):
        LabelFile(file, "node", "label", {})
    with pytest.raises(InputError, match="no readable row for node '3'"):
        LabelFile(file, "node", "label", {"method": "y"}).generate(requests)
    with pytest.raises(InputError, match="No row has the values of `where`"):
        LabelFile(file, "node", "label", {"method": "z"}).generate(requests)
    file.write_text("node,label,name\n03,,Quanta\n")
    with pytest.raises(InputError, match=r"column 'label' of .* is empty"):
        LabelFile(file, "node", "label", {})


def test_a_label_file_as_it_is_typed(tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("node,label\nparkinson’s Disease,Tremor\nGait,walking, running\n", "utf-8")
    labels = LabelFile(file, "node", "label", {})
    assert labels.generate([Request(Group(), "", 1, subject="Parkinson's disease")]) == ["Tremor"]
    with pytest.raises(InputError, match=r"'Gait'.*line 3.*unquoted separator"):
        labels.generate([Request(Group(), "", 1, subject="Gait")])


@pytest.mark.parametrize(
    ("weight_b", "shown"), [(0, "a b c d|"), (0.25, "a b c|w"), (0.5, "a b|w x"), (1, "|w x y z")]
)
def test_an_excerpt_is_as_long_as_its_weight(weight_b, shown):
    members = Group(texts=("a b c d", "w x y z"), weights=(1 - weight_b, weight_b))
    assert message(Request(members, "", 1, message="{share_a}|{share_b}")) == shown
