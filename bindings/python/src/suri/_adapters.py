"""LoRAs and control vectors, and their choice for a request."""

import ctypes
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from ._arguments import check_type, to_c_path, to_float32, to_int32
from ._handles import Handle
from ._native import AdapterSettings, AdapterUse, lib

AdapterKind: TypeAlias = Literal["lora", "control_vector"]

_FIELDS: dict[AdapterKind, str] = {"lora": "lora", "control_vector": "control_vectors"}  # in the enum's order


class Adapter:
    """A LoRA or a control vector of one `Model`. It is freed once it is dropped and no longer in use."""

    def __init__(self, engine: Handle, handle: Handle, kind: AdapterKind, path: str) -> None:
        self._engine = weakref.ref(engine)
        self._handle = handle
        self.kind = kind
        self.path = path

    def __repr__(self) -> str:
        return f"<suri.Adapter {self.kind} {self.path}>"


Adapters: TypeAlias = Sequence[Adapter] | Mapping[Adapter, float]


class Choice:
    """Adapters with their scales. It keeps them loaded until the engine has them."""

    def __init__(self, adapters: Adapters) -> None:
        check_type("adapters", adapters, Adapters)
        self._scales: dict[Adapter, float] = {}
        for adapter, scale in (
            adapters.items() if isinstance(adapters, Mapping) else ((a, 1) for a in adapters)
        ):
            check_type("each key of adapters", adapter, Adapter)
            check_type("each value of adapters", scale, float)
            self._scales[adapter] = self._scales.get(adapter, 0) + to_float32("adapters", scale)

    def fields(self) -> dict[str, Any]:
        fields: dict[str, list[Any]] = {name: [] for name in _FIELDS.values()}
        for adapter, scale in self._scales.items():
            fields[_FIELDS[adapter.kind]].append({"id": lib.suri_adapter_id(adapter._handle), "scale": scale})
        return fields

    def check_owner(self, engine: Handle) -> None:
        """Another model's ids would name other adapters here."""
        for adapter in self._scales:
            if adapter._engine() is not engine:
                raise ValueError(f"adapters: {adapter.path} was loaded for another model")

    def make_default(self, engine: Handle) -> None:
        self.check_owner(engine)
        uses = [AdapterUse(adapter._handle.value, scale) for adapter, scale in self._scales.items()]
        lib.suri_engine_set_adapters(engine, (AdapterUse * len(uses))(*uses), len(uses))


def loading_adapter(
    engine: Handle, kind: AdapterKind, path: str | os.PathLike[str], layers: tuple[int, int] | None = None
) -> Callable[[], Adapter]:
    c_path = to_c_path("path", path)
    settings = AdapterSettings(ctypes.sizeof(AdapterSettings), list(_FIELDS).index(kind))
    if layers is not None:
        check_type("layers", layers, Sequence[int])
        if not isinstance(layers, tuple | list) or len(layers) != 2:
            raise ValueError("layers must be a pair: the first layer and the last")
        settings.first_layer, settings.last_layer = (to_int32("layers", layer) for layer in layers)

    def load() -> Adapter:
        os.stat(path)  # for Python's own kinds of OSError
        handle = Handle()
        lib.suri_engine_load_adapter(engine, c_path, settings, handle)
        return Adapter(engine, handle, kind, os.fsdecode(path))

    return load
