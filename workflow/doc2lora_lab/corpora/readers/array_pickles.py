"""Pickled NumPy arrays, read without running anything that the file names.

Not even NumPy's own constructors are handed to the pickle, since they can be made to treat bytes
as pointers. Inert stand-ins collect the arguments, and the arrays are built from those afterwards.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from doc2lora_lab.errors import InputError


class _Call:
    """The arguments and the state that a pickle gives to a NumPy constructor."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype(_Call):
    def plain(self) -> np.dtype:
        dtype = np.dtype(str(self.arguments[0]))
        if dtype.kind not in "fiuUSO":
            raise ValueError(f"arrays of {dtype} are not expected")
        return dtype.newbyteorder(self.state[1])


class _Array(_Call):
    def build(self) -> Any:
        _, shape, dtype, fortran, data = self.state
        if isinstance(data, list):
            return _built(data)
        return np.frombuffer(data, dtype.plain()).reshape(shape, order="F" if fortran else "C")


class _Buffer(_Call):
    def build(self) -> Any:
        data, dtype, shape, order = self.arguments
        return np.frombuffer(data, dtype.plain()).reshape(shape, order=order)


class _Scalar(_Call):
    def build(self) -> Any:
        dtype, data = self.arguments
        return np.frombuffer(data, dtype.plain())[0].item()


_STAND_INS = {
    ("numpy", "ndarray"): _Call,
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): _Scalar,
    ("numpy.core.numeric", "_frombuffer"): _Buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # How protocol 2 writes bytes.
            return lambda text, _: str.encode(text, "latin-1")
        if stand_in := _STAND_INS.get((module.replace("._core", ".core"), name)):
            return lambda *arguments: stand_in(*arguments)
        raise ValueError(f"it names {module}.{name}, which could run code")


def read_keyed_matrix(path: Path) -> tuple[np.ndarray, list[str]]:
    """The pair `(matrix, keys)` in a pickle, with one key for each row."""
    try:
        with path.open("rb") as stream:
            matrix, keys = _Unpickler(stream).load()
        matrix, keys = _built(matrix), _built(keys)
        if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or len(matrix) != len(keys):
            raise ValueError("it has no matrix with a row for each key")
        return matrix.astype(np.float32), [np.asarray(key).astype(str).item() for key in keys]
    # Unpickling damaged bytes may raise almost anything.
    except Exception as error:
        raise InputError(
            f"{path} is not a pickle of plain arrays (matrix, keys): {error}. "
            "Download it again, or set `vectors: false`."
        ) from error


def _built(value: Any) -> Any:
    def one(item: Any) -> Any:
        if isinstance(item, _Array | _Buffer | _Scalar):
            return item.build()
        if not isinstance(item, str | int):
            raise ValueError(f"it holds a {type(item).__name__}")
        return item

    return [one(item) for item in value] if isinstance(value, list | tuple) else one(value)
