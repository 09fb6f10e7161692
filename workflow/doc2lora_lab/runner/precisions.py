"""What `dtype: auto` stands for. It is fixed once for each model, and kept with the run.

A model is known here by the digest of its identity, which does not yet name a precision.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from doc2lora_lab.runner.kept_config import KEPT_PRECISIONS
from doc2lora_lab.runner.layout import STORE, results
from doc2lora_lab.store.artefacts import UNREADABLE, read_versioned
from doc2lora_lab.store.earlier_keys import ANY_MODEL, usual_precisions, without_precision
from doc2lora_lab.store.files import digest_of, read_json, write_json
from doc2lora_lab.store.leases import exclusive

FORMAT = 1
_CLUSTER_GPU = "a cluster's GPU"


def keep_precisions(run: Path, device: str, on_cluster: bool, requests_gpus: bool) -> None:
    """When a run starts: note where its jobs compute, which the submit host cannot see."""
    if on_cluster:
        device = _CLUSTER_GPU if requests_gpus and device != "cpu" else "cpu"
    kept = {"format": FORMAT, "device": device, "precisions": precisions_of(run)}
    write_json(run / KEPT_PRECISIONS, kept)


def precision_in_run(run: Path, model: str) -> str:
    """For the job that fetches a model."""
    kept = _read(run)
    return kept["precisions"].get(model) or _keep(run, model, precision_on(kept["device"]))


def expected_precision(run: Path, model: str) -> str:
    """The same, before the run has started. It writes nothing."""
    return precisions_of(run).get(model) or precision_on(_read(run)["device"])


def precision_in_folder(run: Path, device: str, model: str) -> str:
    """For the commands on one's own papers. The run's comes first, so that its vectors serve."""
    if dtype := precisions_of(run).get(model) or _read(results())["precisions"].get(model):
        return dtype
    return _keep(results(), model, _in_store().get(model) or precision_on(device))


def precision_on(device: str) -> str:
    if device == _CLUSTER_GPU:
        return "bfloat16"
    if device == "cpu":
        return "float32"
    from doc2lora_lab.models.devices import choose_device, choose_dtype

    return str(choose_dtype("auto", choose_device(device))).removeprefix("torch.")


def precisions_of(run: Path) -> dict[str, str]:
    """Those that are kept, those in the models' records, and those of an earlier release's run."""
    found, earlier = _read(run)["precisions"], set[str]()
    for path in sorted([*run.glob("models/**/*.json"), *run.glob("methods/*.json")]):
        with suppress(*UNREADABLE):
            record = read_json(path)
            identity, dtype = without_precision(record["identity"])
            if record.get("auto"):
                found.setdefault(digest_of(identity), dtype)
            elif "auto" not in record and not dtype:
                earlier.add(digest_of(identity))
    if earlier := earlier - found.keys():
        usual = _in_store() | usual_precisions(_named_by_receipts(run))
        found |= {model: usual.get(model, usual[ANY_MODEL]) for model in earlier if usual}
    return found


def _in_store() -> dict[str, str]:
    return usual_precisions(STORE.root.glob("*/[!.]*"))


def _named_by_receipts(run: Path) -> set[Path]:
    folders = set[Path]()
    for path in [*run.glob("embeddings/**/*.json"), *run.glob("answers/**/*.json")]:
        with suppress(*UNREADABLE):
            folders |= {STORE.root / e["kind"] / e["key"] for e in read_json(path)["artefacts"]}
    return folders


def _keep(folder: Path, model: str, dtype: str) -> str:
    with exclusive(folder, f".{KEPT_PRECISIONS}"):
        kept = _read(folder)
        dtype = kept["precisions"].setdefault(model, dtype)
        write_json(folder / KEPT_PRECISIONS, {"format": FORMAT, **kept})
    return dtype


def _read(folder: Path) -> dict[str, Any]:
    """A damaged file counts as none, since the models' records say the same."""
    with suppress(*UNREADABLE):
        kept = read_versioned(folder / KEPT_PRECISIONS, FORMAT)
        return {"device": kept["device"], "precisions": {**kept["precisions"]}}
    return {"device": "auto", "precisions": {}}
