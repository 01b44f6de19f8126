"""Read a PyTorch state-dict file, without running any code that it holds."""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO, NamedTuple, override

import numpy as np
import torch
from torch import Tensor

_ZIP = b"PK\x03\x04"
_OLD = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_DAMAGED = "it is cut off, damaged or not a PyTorch checkpoint"
_CODE = "it holds something other than plain tensors, such as code, which is never run"
_DTYPES = {
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "LongStorage": "<i8",
}


def read_state_dict(file: BinaryIO) -> dict[str, Tensor]:
    """The tensors, on the CPU. A bad file raises ValueError with the cause."""
    start = file.read(len(_OLD))
    if not start.startswith((_ZIP, _OLD)):
        raise ValueError(_DAMAGED)
    file.seek(0)
    try:
        state = _read_old(file) if start == _OLD else torch.load(file, "cpu", weights_only=True)
    except Exception as error:  # Damaged bytes surface as almost any exception type.
        refusal = _Forbidden if start == _OLD else pickle.UnpicklingError
        raise ValueError(_CODE if isinstance(error, refusal) else _DAMAGED) from error
    if not isinstance(state, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items()
    ):
        raise ValueError("it is not a state dict, which maps names to tensors")
    return state


class _Forbidden(Exception):
    pass


class _View(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Index(pickle.Unpickler):
    """Notes where each tensor lies. The file gets to call nothing of PyTorch's."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.dtypes: dict[str, str] = {}

    @override
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *fields: _View(*fields[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _DTYPES:
                return _DTYPES[name]
        raise _Forbidden(f"{module}.{name}")

    @override
    def persistent_load(self, pid: Any) -> str:
        match pid:
            case "storage", dtype, str(key), _, _, None if dtype in _DTYPES.values():
                self.dtypes[key] = dtype
                return key
        raise _Forbidden("not a plain storage")


def _read_old(file: BinaryIO) -> object:
    """The format before PyTorch 1.6, which `torch.load` reads only if it may run the file's code.

    The field's weights can be that old. It is five pickles, then each storage after its length.
    """
    for _ in ("magic number", "version", "system"):
        _Index(file).load()
    index = _Index(file)
    state, storages = index.load(), {}
    for key in _Index(file).load():
        length = int.from_bytes(file.read(8), "little")
        data = file.read(length * np.dtype(index.dtypes[key]).itemsize)
        storages[key] = torch.tensor(np.frombuffer(data, index.dtypes[key], length))
    if not isinstance(state, dict):
        return state
    return {
        name: storages[v.storage].as_strided(v.shape, v.strides, v.offset)
        if isinstance(v, _View)
        else v
        for name, v in state.items()
    }
