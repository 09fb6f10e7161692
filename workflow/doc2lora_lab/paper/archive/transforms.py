"""The authors' trained g_θ, which has the form of ours under other names."""

from pathlib import Path

from torch import Tensor

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.weights import read_torch_file
from doc2lora_lab.paper.archive.files import Archive, UnusableFileError
from doc2lora_lab.paper.archive.manifest import ENCODERS
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages.fit import WEIGHTS
from doc2lora_lab.store.files import sha256_of
from doc2lora_lab.store.receipts import write_receipt
from doc2lora_lab.transform.model import Transform

_PARAMETERS = {"P": "generator", "s": "log_sigma", "alpha": "log_a"}


def load(checkpoint: str, indexes: list[Path], receipt: Path) -> None:
    archive = Archive(indexes)
    name = f"data/general_adapter/adapter_general_{ENCODERS[checkpoint]}_1x.pt"
    # For Qwen, the bare name is a later training, whose vectors are unrelated to the paper's.
    if checkpoint != "qwen3" and not archive.expects(name):
        name = name.replace("_1x", "")
    path = archive.path(name)
    artefact = STORE.artefact("transforms", {"supplied": sha256_of(path)})
    if not artefact.exists():
        transform = _converted(name, path)
        with artefact.create(rows=0) as folder:
            transform.save(folder / WEIGHTS)
    write_receipt(receipt, [artefact])


def _converted(name: str, path: Path) -> Transform:
    try:
        state = read_torch_file(path).get("state")
    except InputError as error:
        raise UnusableFileError(name, "is no file of plain weights") from error
    for key in _PARAMETERS:
        if not (isinstance(state, dict) and isinstance(state.get(key), Tensor)):
            raise UnusableFileError(name, f"has no tensor state.{key}")
    assert isinstance(state, dict)
    rotation, scales, layers = (state[key].shape for key in _PARAMETERS)
    if (len(scales), len(layers)) != (1, 1) or rotation != (*scales, *scales):
        raise UnusableFileError(name, "does not hold one rotation for all layers")
    transform = Transform(len(state["alpha"]), len(state["s"]))
    transform.load_state_dict({ours: state[key] for key, ours in _PARAMETERS.items()})
    return transform
