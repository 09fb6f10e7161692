"""Whether a run's g_θ is the one that its config would train now, for use outside the workflow."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic_core import to_jsonable_python

from doc2lora_lab.audit.code import still_holds
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.checksums import cached_checksum
from doc2lora_lab.runner.kept_config import differences, leaves
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.runner.status import CODE_CHANGED
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.jobs import EmbeddingJobs
from doc2lora_lab.stages.models import identity
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.receipts import read_receipt
from doc2lora_lab.transform.recipe import Recipe

_TRAIN = "`doc2lora-lab run table7 --config FILE`"


def require_current(
    settings: Settings, name: str, receipt: Path, record: Callable[[], Path]
) -> None:
    """`record` fetches the space's model, so it is called only if the settings still hold."""
    run = Run(Path(RESULTS, settings.name))
    fit = run.makers.get(receipt.as_posix())
    if not (fit and receipt.exists() and EmbeddingJobs(settings).variants(name)):
        raise InputError(
            f"No g_θ has been trained for {name} in {run.folder.absolute()}. "
            f"{_TRAIN} trains one for each benchmarked space; give that --config here too."
        )
    behind = run.upstream([fit])
    jobs = [job for job in run.jobs if job in behind]
    for change in _changes(settings, name, run, jobs):
        raise _outdated(name, change)
    if reason := read_receipt(receipt).get("not_run"):
        raise InputError(f"No g_θ could be trained for {name}: {reason}.")
    trained_on, model = run.folder / "models" / f"{name}.json", identity(record())
    # An earlier release's record may lack the precision.
    if not trained_on.exists() or identity(trained_on) not in (model, without_precision(model)[0]):
        raise _outdated(name, "the config names another model now")
    # After an edit or an upgrade, this computes a few vectors and training steps again.
    if not all(still_holds(job, settings.device) for job in jobs):
        raise _outdated(name, CODE_CHANGED)


def _changes(settings: Settings, name: str, run: Run, jobs: list[Job]) -> Iterator[str]:
    """What has changed in the settings and the user's files behind g_θ.

    `runner/status.py` would need the graph, which takes seconds to plan. It would also count
    changes that cannot move g_θ, such as another device.
    """
    embedding_jobs = EmbeddingJobs(settings)
    embedding = embedding_jobs.embedding(name, embedding_jobs.training_corpus)
    by_step = {
        "stages.corpus.read_table": {
            "source": settings.corpora[embedding_jobs.training_corpus].source
        },
        "stages.tuples.sample": {
            "sampling": settings.transform.tuples,
            "held_out": embedding_jobs.held_out,
        },
        "stages.embed.embed": {
            "embedding": embedding.model_dump(include={"template", "max_tokens"})
        },
        "stages.fit.fit": {"recipe": embedding_jobs.fits()[name, "adapted"]["recipe"]},
    }
    for job in (job for job in jobs if job.step in by_step):
        now = to_jsonable_python(by_step[job.step])
        # Earlier releases held nothing out and used torch's epsilon, and did not say so.
        then = {"held_out": 0.0} | job.record["settings"]
        then["recipe"] = {"epsilon": Recipe.epsilon} | then.get("recipe", {})
        changed = differences(then, now)
        yield from (changed[key] for key, _ in leaves(now) if key in changed)
        for file, sha256 in job.inputs.items():
            is_users = not run.holds(file) and Path(file).is_file()
            if is_users and cached_checksum(Path(file)) != sha256:
                yield f"{file} has changed"
    remade = (name for job in jobs for name in run.remade_inputs(job))
    yield from (f"its input {name} has since been made again" for name in remade)


def _outdated(name: str, reason: str) -> InputError:
    return InputError(f"The g_θ of {name} is out of date: {reason}. Train it again with {_TRAIN}.")
