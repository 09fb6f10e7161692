"""The judging steps against a mock endpoint: what is paid for, kept and reported."""

import json
import multiprocessing
import os
import threading
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from support.mock_endpoint import Raw, always_a, by_shared_words, finished, mock_endpoint
from support.tiny_encoders import sentence_encoder

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling import scores as labeling_scores
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.step import run_step
from doc2lora_lab.settings.models.judges import SimilarityJudgeSettings
from doc2lora_lab.stages import judge

KEY = "test-key-0123456789"
PAIRS = pd.DataFrame(
    [
        (node, f"field {node}", *labels, expected)
        for node in range(10)
        for labels, expected in [((f"field {node}", "other"), "A"), (("other", "field"), "B")]
    ]
    * 2,
    columns=["node", "reference", "first", "second", "expected"],
)
BELONGING = pd.DataFrame({"label": ["sleep", "tax"], "titles": [["On sleep", "Naps"]] * 2})
DISTINCT = 22


@pytest.fixture
def endpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOCK_KEY", KEY)
    PAIRS.to_parquet("pairs.parquet")
    BELONGING.to_parquet("belonging.parquet")
    with mock_endpoint() as running:
        yield running


def job(endpoint, models=("mock",), judging=None, **more):
    """The arguments that the rule gives the step."""
    panel = [endpoint.settings(m, label=m, key_variable="MOCK_KEY", **more) for m in models]
    settings = {"panel": panel, "judging": judging or {}, "retry": ["retry", ""]}
    Path("stamp.json").write_text(
        json.dumps({"step": "stages.judge.ask_endpoints", "settings": settings})
    )
    sets = ["pairs.parquet", "belonging.parquet"]
    verdicts = [f"{model}/{name}" for model in models for name in sets]
    files = {"questions": sets, "verdicts": verdicts, "receipt": "receipt.json"}
    return "stamp.json", json.dumps({"files": files, "wildcards": {}})


def start(arguments):
    """The job in a process of its own, forked so that it need not import anything."""
    process = multiprocessing.get_context("fork").Process(target=run_step, args=arguments)
    process.start()
    return process


def verdicts(name="mock/pairs"):
    return pd.read_parquet(f"{name}.parquet")


def about_node_3(request):
    return '"field 3"' in request["messages"][1]["content"]


def test_each_distinct_question_is_asked_once_and_a_rerun_needs_nothing(endpoint, capsys):
    run_step(*job(endpoint, ["mock", "second"]))
    assert len(endpoint.requests) == 2 * DISTINCT
    assert "Making 44 calls" in capsys.readouterr().err
    assert endpoint.requests[0]["response_format"] == {"type": "json_object"}
    first = verdicts("second/pairs")
    assert first["verdict"].tolist() == PAIRS["expected"].tolist()
    assert set(first["judge"]) == {"second"} and first.attrs["model"] == "second (second)"
    assert verdicts("mock/belonging")[["verdict", "altitude"]].to_numpy().tolist() == [
        ["yes", "broad"],
        ["no", "broad"],
    ]
    assert not any(KEY.encode() in f.read_bytes() for f in Path().rglob("*") if f.is_file())

    del os.environ["MOCK_KEY"]
    run_step(*job(endpoint, ["mock", "second"], {"max_calls": 0}, concurrency=1))
    assert len(endpoint.requests) == 2 * DISTINCT
    pd.testing.assert_frame_equal(verdicts("second/pairs"), first)


@pytest.mark.parametrize(
    "change",
    [{"body": {"provider": "x"}}, {"revision": "2"}, {"judging": {"discipline": "law"}}],
)
def test_what_can_move_an_answer_asks_afresh(endpoint, change):
    run_step(*job(endpoint))
    endpoint.answer = always_a
    run_step(*job(endpoint, **change))
    assert set(verdicts()["verdict"]) == {"A"}


def test_nothing_is_spent_past_the_cap_or_without_a_key(endpoint):
    with pytest.raises(SystemExit, match=r"need 44 calls, but `judging\.max_calls` is 43"):
        run_step(*job(endpoint, ["mock", "second"], {"max_calls": 43}))
    del os.environ["MOCK_KEY"]
    with pytest.raises(SystemExit, match="MOCK_KEY"):
        run_step(*job(endpoint))
    assert not endpoint.requests


def test_asking_again_counts_against_the_cap(endpoint):
    endpoint.answer = lambda request: "Hard to say."
    with pytest.raises(SystemExit, match="22 of 22"):
        run_step(*job(endpoint, judging={"max_calls": 30}))
    assert len(endpoint.requests) == 30


@pytest.mark.parametrize(
    ("fault", "tries", "reason"),
    [
        ("Both.", 4, "Both"),
        (finished('{"choice": "B"} But', "length"), 4, "cut off"),
        (Raw(500), 6, "HTTP 500"),
        (Raw(200, {}), 6, "no reply"),
    ],
)
def test_the_next_run_asks_just_what_failed(endpoint, capsys, fault, tries, reason):
    endpoint.answer = lambda request: fault if about_node_3(request) else by_shared_words(request)
    with pytest.raises(SystemExit, match="2 of 22"):
        run_step(*job(endpoint))
    assert len(endpoint.requests) == DISTINCT - 2 + 2 * tries
    assert reason in capsys.readouterr().err

    run_step(*job(endpoint, judging={"max_unanswered": 0.1}))
    failed = verdicts().query("status == 'failed'")
    assert set(failed["node"]) == {3}
    assert failed["verdict"].isna().all()
    assert Path("retry").exists()

    endpoint.answer, endpoint.requests = by_shared_words, []
    run_step(*job(endpoint))
    assert list(map(about_node_3, endpoint.requests)) == [True, True]
    assert verdicts()["verdict"].tolist() == PAIRS["expected"].tolist()


def test_a_damaged_verdict_is_asked_again(endpoint, capsys):
    run_step(*job(endpoint))
    file = next(Path("results").rglob("*.jsonl"))
    file.write_text(file.read_text().replace('"verdict": "A"', '"verdict": "B"', 1))
    run_step(*job(endpoint))
    assert "1 damaged" in capsys.readouterr().err
    assert len(endpoint.requests) == DISTINCT + 1
    assert verdicts()["verdict"].tolist() == PAIRS["expected"].tolist()


def test_after_a_kill_two_runs_at_once_pay_for_nothing_twice(endpoint):
    served, lock = Counter(), threading.Lock()
    all_waiting, killed = threading.Barrier(5, timeout=60), threading.Event()

    def stall_halfway(request):
        with lock:
            if killed.is_set() or served.total() < DISTINCT // 2:
                served[json.dumps(request["messages"])] += 1
                return by_shared_words(request)
        all_waiting.wait()
        killed.wait()
        return Raw(200, None)

    endpoint.answer = stall_halfway
    arguments = job(endpoint, concurrency=4)
    victim = start(arguments)
    try:
        all_waiting.wait()
    finally:
        victim.kill()
        victim.join()
        killed.set()
    for run in [start(arguments), start(arguments)]:
        run.join()
        assert run.exitcode == 0
    assert list(served.values()) == [1] * DISTINCT
    assert verdicts()["verdict"].tolist() == PAIRS["expected"].tolist()


def test_a_local_judge_abstains_where_it_must_and_reruns_without_its_model(endpoint, tmp_path):
    folder = sentence_encoder(tmp_path / "encoder")
    settings = SimilarityJudgeSettings(kind="similarity", label="Tiny", model=str(folder), margin=0)
    judge.fetch(settings, Path("model.json"))

    def run():
        sets = [Path("pairs.parquet"), Path("belonging.parquet")]
        files = [Path("model.json"), Path("receipt.json"), sets, ["tiny" / s for s in sets]]
        judge.ask_model(settings, judge.JudgingSettings(), "cpu", (Path("retry"), ""), *files)
        return verdicts("tiny/pairs")

    first = run()
    assert set(first.query("first == reference")["verdict"]) <= {"A"}
    assert set(first["status"]) == {"answered"}
    assert set(first["judge"]) == {"Tiny (similarity proxy)"}
    assert first.attrs["model"] == "Tiny (similarity proxy) (encoder)"
    assert set(verdicts("tiny/belonging")["status"]) == {"abstained"}
    Path(folder).rename("gone")
    pd.testing.assert_frame_equal(run(), first)
    PAIRS.assign(second="new").to_parquet("pairs.parquet")
    with pytest.raises(InputError):
        run()


def test_the_cap_holds_across_a_runs_attempts_and_is_new_for_the_next_run(endpoint, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    endpoint.answer = lambda request: "Hard to say."
    for run in (1, 2):
        run_lock.take_over("run")
        for message in ["22 of 22", "this run has made 30", "this run has made 30"]:
            with pytest.raises(SystemExit, match=message):
                run_step(*job(endpoint, judging={"max_calls": 30}))
        assert len(endpoint.requests) == 30 * run


def test_calls_that_an_attempt_never_made_are_left_for_the_next(endpoint, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    run_lock.take_over("run")
    endpoint.answer = lambda request: Raw(402) if len(endpoint.requests) == 6 else always_a(request)
    arguments = job(endpoint, judging={"max_calls": DISTINCT}, concurrency=1)
    with pytest.raises(SystemExit, match="402"):
        run_step(*arguments)
    run_step(*arguments)
    assert set(verdicts()["status"]) == {"answered"}


@pytest.mark.parametrize("status", [400, 404])
def test_a_judge_whose_model_is_gone_is_left_out_and_named(endpoint, status, monkeypatch):
    endpoint.answer = lambda r: Raw(status) if r["model"] == "retired" else by_shared_words(r)
    # While the endpoint lists no models, or lists this one, the config is at fault.
    for offered in [(), ("mock", "retired")]:
        endpoint.offer(*offered)
        with pytest.raises(SystemExit, match="refused to run retired"):
            run_step(*job(endpoint, ["retired", "mock"]))

    endpoint.offer("mock")
    run_step(*job(endpoint, ["retired", "mock"]))
    labels = pd.DataFrame({"model": ["Labeler"], "method": "m", "text": "sleep", "key": "k"})
    # These questions are about no cluster, and no mean is stored.
    labels.reindex(columns=[*labels, "node", "cluster", "draw"]).to_parquet("labels.parquet")
    monkeypatch.setattr(labeling_scores, "_norm", lambda key: None)
    files = [Path(name, "belonging.parquet") for name in ("retired", "mock")]
    labeling_scores.score_incoherent(Path("labels.parquet"), files, Path("scores.parquet"))
    scores = verdicts("scores")
    assert scores[["judge", "verdict"]].to_numpy().tolist() == [["mock", "yes"], ["mock", "no"]]
    assert scores.attrs["models"] == ["Labeler", "judge: mock (mock)"]
    assert scores.attrs["not_run"] == [
        "the judge retired (retired): its endpoint does not offer the model"
    ]
    assert Path("retry").exists()
