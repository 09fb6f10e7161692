import logging
import os

import pytest
from snakemake_interface_logger_plugins.common import LogEvent
from support.small_run import command

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import run_lock
from doc2lora_lab.scheduling import activity


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    """A run with a job in each state."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "squeue").write_text(
        "#!/bin/sh\necho '7|RUNNING|node3'; echo '8|PENDING|(Priority)'"
    )
    (tmp_path / "squeue").chmod(0o755)
    (tmp_path / "4.log").write_text("Loading\nError: The disk is full.\n")
    run_lock.state_folder("paper").mkdir(parents=True)
    recorder, logger = activity.Recorder("paper"), logging.Logger("run")
    recorder.begin({"embed": 6, "render_table": 1})
    logger.addHandler(recorder)
    for job in range(5):
        given = {"jobid": job, "rule_name": "embed", "wildcards": {"part": str(job)}, "log": []}
        logger.info("", extra={"event": LogEvent.JOB_INFO, **given})
    logger.info("", extra={"event": LogEvent.JOB_FINISHED, "job_id": 0})
    activity.note(logger, 1, slurm_id="7")
    activity.note(logger, 2, slurm_id="8")
    activity.note(logger, 3, waits_for="room in the queue")
    logger.info("", extra={"event": LogEvent.JOB_ERROR, "jobid": 4, "log": ["4.log"]})
    return recorder


def rows(output):
    return [line.split() for line in output.splitlines() if line.startswith(("Embed", "Tab"))]


def test_a_live_run(recorder):
    with run_lock.at_rest("paper"):
        shown = command("status")
    assert shown.exit_code == 1 and "is at work" in shown.stdout
    assert rows(shown.stdout) == [["Embed", *"11211"], ["Tabulate", *"----1"]]
    for line in [
        "Running:\n  embed (1): SLURM job 7 (node3)",
        "Queued:\n  embed (2): SLURM job 8 (Priority)\n  embed (3): waits for room in the queue",
        "Failed: embed (4)\n  The disk is full.\n  Log: 4.log",
    ]:
        assert line in shown.stdout


def test_a_killed_controller_leaves_its_jobs_in_the_queue(recorder):
    shown = command("status", "paper").stdout
    assert "its controller was killed" in shown and rows(shown)[0] == ["Embed", *"11112"]


def test_a_silent_slurm_is_named(recorder, tmp_path):
    (tmp_path / "squeue").write_text("#!/bin/sh\necho timed out >&2; exit 1")
    assert "`squeue` failed: timed out" in command("status").stdout


def test_an_unknown_run(recorder):
    with pytest.raises(InputError, match="No run named 'papers' has been started"):
        command("status", "papers")
