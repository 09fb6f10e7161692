"""A device that torch calls `cuda`, computes on the CPU, and refuses what CUDA refuses.

A tensor is on it if its storage is marked, so views and parameters follow by themselves. It also
counts the calls in which the host would wait for a real GPU. It knows nothing of kernels, of their
precision, or of memory.
"""

import os
import sys
from collections import Counter
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
MEMORY = 40 * 10**9
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__format__", "equal"}
_SIZED_BY_VALUES = {"nonzero", "unique", "masked_select", "bincount", "allclose", "__contains__"}
_TAKE_ANY_DEVICES = {"expand_as", "view_as", "__set__", "_has_compatible_shallow_copy_type"}
_TAKE_ANY_DEVICES |= {"_parse_to", "backward", "_group_tensors_by_device_and_dtype"}


class DeviceError(Exception):
    """No RuntimeError, which the code under test may catch."""


def is_on_device(tensor):
    with torch._C.DisableTorchFunction():
        return hasattr(tensor.untyped_storage(), "on_stand_in")


def _mark(tensor):
    tensor.untyped_storage().on_stand_in = True
    return tensor


def _is_cuda(device):
    return isinstance(device, int) or torch.device(device).type == "cuda"


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


class StandIn(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = Counter()
        """By the file and line that waited."""
        self.calls = 0
        """How many ran on the device."""
        self._in_flight = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name == "__get__":
            return self._attribute(func, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, args[0], args[1:], kwargs)
        given = _tensors([args, kwargs])
        here = [tensor for tensor in given if is_on_device(tensor)]
        host = [tensor for tensor in given if not is_on_device(tensor)]
        lands_here = bool(here)
        if (asked := kwargs.get("device")) is not None and name != "_parse_to":
            if lands_here := _is_cuda(asked):
                kwargs["device"] = CPU
            if name in ("tensor", "as_tensor", "new_tensor") and lands_here != bool(here):
                if (result := func(*args, **kwargs).clone()).numel():
                    self.wait()
                return _mark(result) if lands_here else result
        if lands_here and kwargs.get("generator") is not None:
            raise DeviceError(f"{name} was given a generator of the CPU")
        if here and name not in _TAKE_ANY_DEVICES:
            self.calls += 1
            self._check(name, args, kwargs, host)
        result = func(*args, **kwargs)
        if lands_here and name not in _TAKE_ANY_DEVICES:
            for tensor in _tensors(result):
                if not any(tensor is other for other in host):
                    _mark(tensor)
        return result

    def wait(self, up_to=None):
        frame = sys._getframe()
        while frame.f_code.co_filename == __file__:
            frame = frame.f_back
        self.waits[f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"] += 1  # noqa: PTH119
        with torch._C.DisableTorchFunction():
            for copy, values in self._in_flight if up_to is None else up_to:
                copy.copy_(values)
        self._in_flight = [] if up_to is None else self._in_flight[len(up_to) :]

    def _attribute(self, func, tensor):
        value, name = func(tensor), func.__self__.__name__
        if not is_on_device(tensor):
            return value
        if isinstance(value, torch.Tensor):
            return _mark(value)
        return {"device": CUDA, "is_cuda": True, "is_cpu": False}.get(name, value)

    def _moved(self, name, tensor, args, kwargs):
        was_here, copy = is_on_device(tensor), kwargs.pop("copy", False)
        if name in ("cpu", "cuda"):
            device, dtype, later = torch.device(name), None, False
        elif args and isinstance(args[0], torch.Tensor):
            device, dtype, later = (
                CUDA if is_on_device(args[0]) else args[0].device,
                args[0].dtype,
                False,
            )
        else:
            device, dtype, later, _ = torch._C._nn._parse_to(*args, **kwargs)
        goes_here = was_here if device is None else _is_cuda(device)
        real = CPU if goes_here else device
        result = tensor.to(device=real, dtype=dtype, copy=copy or goes_here != was_here)
        if goes_here != was_here and not later:
            self.wait()
        elif was_here and not goes_here:
            # Whoever reads it without waiting finds what a real copy may still hold: anything.
            self._in_flight.append((result, result.clone()))
            result.fill_(torch.nan if result.is_floating_point() else 1)
        return _mark(result) if goes_here else result

    def _check(self, name, args, kwargs, host):
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise DeviceError("a tensor on the device cannot become a NumPy array")
        waits = name in _READS | _SIZED_BY_VALUES or name == "numpy"
        if name in ("__getitem__", "__setitem__"):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            lists = [part for part in index if isinstance(part, list)]
            tensors = [part for part in _tensors(index) if part.ndim or part.dtype == torch.bool]
            if not is_on_device(args[0]) and any(map(is_on_device, tensors)):
                raise DeviceError("a tensor on the CPU was indexed by one on the device")
            waits = lists or any(t.dtype == torch.bool or not is_on_device(t) for t in tensors)
            value = args[2] if len(args) > 2 else None
            if isinstance(value, torch.Tensor) and is_on_device(value) != is_on_device(args[0]):
                if (lists or tensors) and value.ndim:
                    raise DeviceError("rows were assigned from another device")
                waits = True
        elif name == "copy_":
            waits = bool(host)
        elif any(tensor.ndim for tensor in host):
            raise DeviceError(f"{name} was given tensors on both the CPU and the device")
        if waits:
            self.wait()


@contextmanager
def stand_in_gpu():
    """Meanwhile this thread finds one GPU, which is the yielded `StandIn`."""
    mode = StandIn()

    class Event:
        def record(self, stream=None):
            self._before = list(mode._in_flight)

        def synchronize(self):
            mode.wait([c for c in mode._in_flight if any(c is own for own in self._before)])

    properties = SimpleNamespace(name="Stand-in", total_memory=MEMORY, major=8, minor=0)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "mem_get_info": (MEMORY, MEMORY),
        "get_device_properties": properties,
        "get_device_name": properties.name,
        "get_device_capability": (8, 0),
        **dict.fromkeys(["memory_allocated", "memory_reserved", "max_memory_allocated"], 0),
        **dict.fromkeys(["empty_cache", "reset_peak_memory_stats", "current_stream"]),
        "device": nullcontext(),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        patch.setattr(torch.cuda, "Event", Event)
        patch.setattr(torch.cuda, "synchronize", lambda *_: mode.wait())
        patch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor, raising=False)
        # Other threads are outside the mode.
        patch.setenv("HF_DEACTIVATE_ASYNC_LOAD", "1")
        with mode:
            yield mode
