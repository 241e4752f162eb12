"""The GPUs, and the options that place a model on them."""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._arguments import check_type, to_c_string, to_float32, to_int32
from ._handles import read_json
from ._native import lib


@dataclass(frozen=True, kw_only=True)
class Device:
    """A Vulkan device. Its memory is in bytes."""

    name: str
    description: str
    kind: Literal["discrete", "integrated", "software"]
    memory: int
    free_memory: int
    refusal: str | None
    """Why it cannot be used."""


def devices() -> list[Device]:
    """Empty without Vulkan. The first call starts the drivers, which can take a second."""
    listed = read_json(lib.suri_list_devices)["devices"]
    return [Device(**{name: facts[name] for name in Device.__dataclass_fields__}) for facts in listed]


def _tensor_override(pattern: str, device: str) -> bytes:
    check_type("each key of tensor_overrides", pattern, str)
    check_type(f"tensor_overrides[{pattern!r}]", device, str)
    return to_c_string("tensor_overrides", f"{pattern}={device}")


def gpu_settings(options: Mapping[str, Any]) -> dict[str, object]:
    """The C API's fields, where they differ from the keywords."""
    layers = to_int32("gpu_layers", options.get("gpu_layers", -1))
    if layers < -1:
        raise ValueError(f"gpu_layers must be -1 or more, not {layers}")
    shares = [to_float32("tensor_split", share) for share in options.get("tensor_split", [])]
    overrides = [_tensor_override(*pair) for pair in options.get("tensor_overrides", {}).items()]
    settings: dict[str, object] = {
        "max_gpu_layers": max(layers, 0),
        "no_gpu_layers": layers == 0,
        "tensor_split": (ctypes.c_float * len(shares))(*shares),
        "tensor_split_count": len(shares),
        "tensor_overrides": (ctypes.c_char_p * len(overrides))(*overrides),
        "tensor_override_count": len(overrides),
    }
    if "devices" in options:
        settings["devices"] = ",".join(options["devices"]) if len(options["devices"]) else "none"
    if (spare := options.get("gpu_spare_bytes")) is not None:
        if not 0 <= spare < 2**63:
            raise ValueError(f"gpu_spare_bytes: {spare} is out of range")
        settings["gpu_spare_bytes"] = int(spare) or -1
    return settings
