"""From a plan to the table of generations, with a space whose answers show its points."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from support import counting_space, tiny_models
from support.counting_space import logged
from support.mock_endpoint import finished, mock_endpoint

from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, Request
from doc2lora_lab.models import language_model, pretrained
from doc2lora_lab.runner.call_budget import CallBudget
from doc2lora_lab.settings.models.methods import CustomMethod, InContextMethod
from doc2lora_lab.settings.models.spaces import ActPatchSpace, CustomSpace
from doc2lora_lab.stages.assess import assess
from doc2lora_lab.stages.generate import generate
from doc2lora_lab.stages.generations import collect
from doc2lora_lab.stages.keys.generations import TEXT, generations_of, unanswered
from doc2lora_lab.stages.models import write_record
from doc2lora_lab.store.files import write_json
from doc2lora_lab.store.receipts import write_receipt

LOG, MODEL = "log.jsonl", Path("model.json")
SPACE = CustomSpace.model_validate(
    {
        "kind": "custom",
        "label": "Letters",
        "class": f"{counting_space.__file__}:Letters",
        "options": {"log": LOG},
    }
)


@pytest.fixture(autouse=True)
def _workdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_record(SPACE, MODEL)


def mean(*texts):
    ids = tuple(f"id-{number}" for number in range(len(texts)))
    return Group(ids, texts, (1 / len(texts),) * len(texts))


def plan(name, requests):
    write_plan(Path(name), [Planned("m", r, {"number": n}) for n, r in enumerate(requests)])
    return Path(name)


def run(name, requests, parts=1, space=SPACE):
    folder, table = plan(name, requests), Path(f"{name}.parquet")
    receipts = [Path(f"{name}-{part}.json") for part in range(parts)]
    for part, receipt in enumerate(receipts):
        generate("m", part, parts, "cpu", folder, MODEL, receipt, space)
    collect({"m": "Letters"}, {"m": space}, {}, folder, [MODEL], receipts, table)
    return pd.read_parquet(table)


def test_each_norm_rule_gives_its_point():
    mixed = Group(("x", "y"), ("aaaacc", "bbbbbbbbbbbbbbbb"), (0.75, 0.25))
    requests = [
        Request(mixed, "p", 4),
        Request(mixed, "p", 4, scale=0.5),
        Request(mixed, "p", 4, norm="rows"),
        Request(mean("aaadddd"), "p", 4, norm="unit", scale=2),
        Request(mean("aaadddd"), "p", 4, match=mean("b" * 10)),
        Request(Group(), "p", 4, norm="rows"),
    ]
    points = [json.loads(text) for text in run("x", requests)["text"]]
    expected = [[3, 4, 1.5, 0], [1.5, 2, 0.75, 0], [0.6, 0.8, 1, 0], [1.2, 0, 0, 1.6], [6, 0, 0, 8]]
    np.testing.assert_allclose(points, [*expected, [0] * 4], atol=1e-6)


def test_members_are_read_once_and_means_are_kept_for_other_experiments():
    texts = [f"{'a' * n}b" for n in range(300)]
    nodes = [mean(*texts), mean(*texts[:100]), mean(*texts[50:150])]
    table = run("x", [Request(node, prompt, 4) for prompt in "pq" for node in nodes])
    assert Counter(logged(LOG, "embed")) == Counter(texts)
    assert [json.loads(t)[0] for t in table["text"]] == pytest.approx([149.5, 49.5, 99.5] * 2)

    run("y", [Request(node, prompt, 4) for prompt in "qr" for node in nodes])
    assert set(logged(LOG, "embed")[300:]) <= {"text"}  # The custom space's probe of its shape.
    assert Counter(logged(LOG, "decode")) == {"p": 3, "q": 3, "r": 3}


def test_identical_requests_are_decoded_once_whatever_their_ids_and_clean_up():
    renamed = Group(("other",), ("ab",), (1,))
    table = run("x", [Request(mean("ab"), "p", 4), Request(renamed, "p", 4, max_chars=4)])
    assert logged(LOG, "decode") == ["p"]
    assert table["text"].tolist() == ["[1.0, 1.0, 0.0, 0.0]", "[1.0"]
    assert table["raw"].nunique() == 1


def test_a_sweep_is_one_batch_and_answers_as_each_variant_does_alone(tmp_path, monkeypatch):
    base = str(tiny_models.language_model(tmp_path / "base", layers=3))
    space = ActPatchSpace(kind="actpatch", label="ActPatch", model=base, layer=1, dtype="float32")
    write_record(space, MODEL)
    choices = {"layer": [0, 2], "slots": [1, 5], "pooling": ["mean", "last"]}
    choices["style"] = ["continuation", "question"]
    variants = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    texts, expected = ["Spin waves in a magnet.", "Bees"], []
    for text, options in product(texts, variants):
        alone = space.model_copy(update=options).load("cpu")
        expected += alone.decode(alone.embed([text]), "Why?", 12)
    assert len(set(expected)) > len(variants)

    del alone
    greedy, read_model = Mock(wraps=language_model.greedy), Mock(wraps=pretrained.read_model)
    monkeypatch.setattr(pretrained, "read_model", read_model)
    monkeypatch.setattr(language_model, "greedy", greedy)
    requests = [Request(mean(text), "Why?", 12, options=o) for text, o in product(texts, variants)]
    assert run("x", requests, space=space)["raw"].tolist() == expected
    assert greedy.call_count == read_model.call_count == 1


def test_jobs_side_by_side_share_the_work():
    requests = [Request(mean(*("a" * n for n in range(20))), f"p{n}", 4) for n in range(20)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, "xy", [requests, requests[::-1]])
    assert len(logged(LOG, "decode")) == 20
    assert logged(LOG, "embed").count("a") == 1
    assert set(first["key"]) == set(second["key"])
    assert not list(Path("results/store/locks").iterdir())


def test_scorers_side_by_side_embed_each_answer_once():
    answers = run("x", [Request(mean("a" * n), "p", 4) for n in range(1, 6)])["text"]

    def score(receipt):
        assess(SPACE, None, "cpu", Path("x"), Path("x.parquet"), MODEL, Path(receipt))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(score, "abcd"))
    assert [logged(LOG, "embed").count(answer) for answer in answers] == [1] * 5


def test_parallel_jobs_split_by_pair_and_fill_one_table():
    pairs = [("a" * n, "c" * n) for n in range(1, 6)]
    requests = [Request(Group(p, p, (1 - w, w)), "p", 4) for p in pairs for w in (0, 0.5, 1)]
    table = run("x", requests, parts=3)
    assert table["number"].tolist() == list(range(15))
    assert json.loads(table["text"][13]) == [2.5, 0, 2.5, 0]
    assert len(logged(LOG, "embed")) == 10


def test_a_failure_loses_only_its_chunk(monkeypatch):
    requests = [Request(mean("a" * n), f"p{n}", 4) for n in range(1, 140)]
    monkeypatch.setenv("FAIL_ON", "p139")
    with pytest.raises(InputError, match="killed"):
        run("x", requests)
    assert len(logged(LOG, "decode")) == 128
    assert unanswered(Path("x"), MODEL, "m", 0, 1)
    monkeypatch.delenv("FAIL_ON")
    run("x", requests)
    assert len(logged(LOG, "decode")) == 139
    assert not unanswered(Path("x"), MODEL, "m", 0, 1)


def test_a_finished_job_imports_no_heavy_library():
    run("x", [Request(mean("ab"), "p", 4)])
    script = """import sys; from pathlib import Path
from doc2lora_lab.runner.call_budget import CallBudget
from doc2lora_lab.stages.generate import generate
from doc2lora_lab.settings.models.spaces import CustomSpace
space = CustomSpace.model_validate_json(sys.argv[1])
generate("m", 0, 1, "cpu", Path("x"), Path("model.json"), Path("again.json"), space)
assert not {"torch", "pandas", "pyarrow"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script, SPACE.model_dump_json()], check=True)
    assert Path("again.json").read_text() == Path("x-0.json").read_text()


def test_source_text_stays_in_the_plan():
    secret = "a licensed sentence"
    table = run("x", [Request(mean(*[secret] * 16), "p", 4)])
    assert secret not in table.to_json()
    for file in Path("results").rglob("*.json"):
        assert secret not in file.read_text()


def test_a_damaged_answer_or_mean_is_refused():
    node = mean(*("a" * n for n in range(16)))
    run("x", [Request(node, "p", 4)])
    for file in [*Path("results").rglob("text.json"), *Path("results").rglob("point.npy")]:
        file.write_bytes(file.read_bytes()[:-1])
    for prompt in "pq":
        with pytest.raises(InputError, match="damaged"):
            run("x", [Request(node, prompt, 4)])


@pytest.mark.parametrize("reason", ["length", "model_length", "abort"])
def test_a_reply_that_is_cut_off_costs_none_of_the_others(reason):
    def answer(request):
        return finished("Opt", reason) if "second" in str(request["messages"]) else "Optics"

    texts = ["first", "second", "third"]
    folder = plan("x", [Request(mean(text), "p", 4, message="{members}") for text in texts])
    with mock_endpoint(answer) as endpoint:
        method = InContextMethod(kind="in_context", label="Hosted", chat=endpoint.settings())
        write_record(method, MODEL)
        with pytest.raises(InputError, match="cut off"):
            generate("m", 0, 1, "cpu", folder, MODEL, Path("receipt.json"), None, method)
    stored = [artefact.exists() for _, artefact in generations_of(folder, MODEL, "m", 0, 1)]
    assert stored == [True, False, True]


def test_an_endpoints_empty_label_is_never_kept_and_a_stored_one_is_asked_again():
    folder = plan("x", [Request(mean(text), "p", 4, message="{members}") for text in "ab"])
    with mock_endpoint(lambda request: finished("", "length")) as endpoint:
        method = InContextMethod(kind="in_context", label="Hosted", chat=endpoint.settings())
        write_record(method, MODEL)
        job = "m", 0, 1, "cpu", folder, MODEL, Path("receipt.json"), None, method
        with pytest.raises(InputError, match="cut off"):
            generate(*job)
        for (_, artefact), text in zip(
            generations_of(folder, MODEL, "m", 0, 1), ["", "Kept"], strict=True
        ):
            assert not artefact.exists()
            with artefact.create(rows=1) as stored:
                write_json(stored / TEXT, text)
        assert unanswered(folder, MODEL, "m", 0, 1)
        endpoint.answer, endpoint.requests = lambda request: "Optics", []
        generate(*job)
    files = folder, [MODEL], [Path("receipt.json")], Path("x.parquet")
    collect({"m": "Hosted"}, {}, {"m": method}, *files)
    assert pd.read_parquet("x.parquet")["text"].tolist() == ["Optics", "Kept"]
    assert len(endpoint.requests) == 1


def test_a_method_s_calls_count_against_the_run_s_cap(monkeypatch):
    Path("command.controller.token").touch()
    monkeypatch.setenv("DOC2LORA_LAB_RUN", str(Path("command.controller.token").absolute()))
    with mock_endpoint(lambda request: "Optics") as endpoint:
        method = InContextMethod(kind="in_context", label="Hosted", chat=endpoint.settings())
        write_record(method, MODEL)

        def ask(texts):
            folder = plan(texts, [Request(mean(t), "p", 4, message="{members}") for t in texts])
            generate("m", 0, 1, "cpu", folder, MODEL, Path("receipt.json"), None, method, (), 5)

        ask("abc")
        with pytest.raises(
            InputError, match=r"needs 3 calls, but .* 5, of which this run has made 3"
        ):
            ask("def")
        assert len(endpoint.requests) == 3
        ask("abcde")
    assert len(endpoint.requests) == 5
    with pytest.raises(InputError, match="has made 5"):
        CallBudget(5).require(1, "The judges need")


BATCHED = """import numpy as np
class Space:
    def embed(self, texts):
        return np.array([[len(text), len(texts)] for text in texts], np.float32)
    def decode(self, points, prompts):
        return [f"{point.tolist()} among {len(points)}" for point in points]
"""


def test_what_experiments_share_comes_out_the_same_in_any_order():
    """This space shows the size of its batch in every point and answer."""
    Path("batched.py").write_text(BATCHED)
    space = CustomSpace.model_validate({"kind": "custom", "class": "batched.py:Space"})
    write_record(space, MODEL)
    a, b, c = (mean(*(letter * n for n in range(1, 17))) for letter in "abc")
    x, y, z = map(mean, "xyz")
    asked = [
        (plan("first", [Request(group, "p", 4) for group in (a, x, y, mean("w"))]), "m", 2),
        (plan("second", [Request(group, "q", 4) for group in (a, b, z)]), "m", 1),
        (plan("third", [Request(b, "r", 4, match=c), Request(y, "p", 4)]), "m", 1),
    ]
    jobs, outcomes = [(0, 0), (0, 1), (1, 0), (2, 0)], []
    for order in permutations(jobs):
        for number, part in order:
            (folder, _, parts), receipt = asked[number], Path("receipt.json")
            generate("m", part, parts, "cpu", folder, MODEL, receipt, space, None, asked[:number])
        outcomes.append({file: file.read_text() for file in Path().glob(f"results/**/{TEXT}")})
        shutil.rmtree("results")
    assert len(outcomes[0]) == 8 and all(outcome == outcomes[0] for outcome in outcomes)


def own_labels(body):
    Path("mine.py").write_text(f"class Mine:\n    {body}\n")
    method = CustomMethod.model_validate({"kind": "custom", "class": "mine.py:Mine"})
    write_record(method, MODEL)
    folder = plan("own", [Request(mean("a", "bc"), "Name it", 4), Request(mean("d"), "Why", 4)])
    generate("m", 0, 1, "cpu", folder, MODEL, receipt := Path("own.json"), standalone=method)
    collect({"m": "Mine"}, {}, {"m": method}, folder, [MODEL], [receipt], Path("own.parquet"))
    return pd.read_parquet("own.parquet")["text"].tolist()


def test_ones_own_labeler_gets_the_members_and_an_edit_outdates_its_labels():
    assert own_labels("def label(self, texts): return '+'.join(texts)") == ["a+bc", "d"]
    assert own_labels("def label(self, texts): return '-'.join(texts)") == ["a-bc", "d"]
    assert own_labels("def label(self, texts, prompt): return prompt") == ["Name it", "Why"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", r"needs a method label\(texts\)"),
        ("def label(self, texts): return texts", "must return one string, not this list"),
        ("def label(self, texts): print(texts)", "not this NoneType"),
        ("def label(self, texts): return chr(0xD800)", "not valid Unicode"),
        ("def label(self): return ''", "Mine.label raised TypeError"),
        ("def label(self, texts): return texts[1]", "IndexError at line 2 of mine.py"),
    ],
)
def test_a_labeler_s_mistake_is_explained(body, message):
    with pytest.raises(InputError, match=message):
        own_labels(body)


def test_a_stored_answer_that_fills_its_token_limit_is_cut_unless_its_label_is_whole():
    """The tiny model has a token for each byte. Its weights are not needed."""
    chat = {"kind": "local", "model": str(tiny_models.language_model(Path("chat")))}
    method = InContextMethod(kind="in_context", label="Chat", chat=chat)
    write_record(method, MODEL)
    Path("chat/model.safetensors").unlink()
    answers = {"a" * 37: False, "a" * 38: True, "a" * 38 + ".": False, "ñ" * 20: True}
    answers["Optics\n".ljust(40, "a")] = False
    requests = [Request(mean(text), "p", 40, cleanup="label") for text in answers]
    folder = plan("x", requests)
    asked = [a for _, a in generations_of(folder, MODEL, "m", 0, 1)]
    for artefact, text in zip(asked, answers, strict=True):
        with artefact.create(rows=1) as stored:
            write_json(stored / TEXT, text)
    write_receipt(receipt := Path("receipt.json"), asked)
    collect({"m": "Chat"}, {}, {"m": method}, folder, [MODEL], [receipt], Path("x.parquet"))
    assert pd.read_parquet("x.parquet").set_index("raw")["cut"].to_dict() == answers

    # Neither a model that is gone nor a file of the user's stops the table.
    Path("chat/tokenizer.json").write_text('{"word_index": {}}')
    Path("mine.py").write_text("class Mine: pass")
    gone = InContextMethod(kind="in_context", chat=chat | {"model": "nobody/nothing"})
    own = {"kind": "custom", "class": "mine.py:Mine", "files": ["chat"]}
    for other in (gone, CustomMethod(**own)):
        collect({"m": "Chat"}, {}, {"m": other}, folder, [MODEL], [receipt], Path("x.parquet"))
        assert not pd.read_parquet("x.parquet")["cut"].any()


def test_a_prompt_in_a_labeler_s_folder_counts_as_its_file():
    Path("mine.py").write_text("class Mine: pass")
    (prompt := Path("prompts/style.md")).parent.mkdir()
    own = {"kind": "custom", "class": "mine.py:Mine", "files": ["prompts"]}
    method, records = CustomMethod(**own), set()
    for text in ("Be short.", "Be broad."):
        prompt.write_text(text)
        write_record(method, MODEL)
        records.add(MODEL.read_text())
    assert len(records) == 2 and prompt in method.local_files()
