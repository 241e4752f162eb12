"""Checks arguments, and converts them to what the library reads. Each error names the argument."""

import json
import numbers
import os
from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from ._errors import UnsupportedError
from ._results import Completion

_UNSUPPORTED = {"audio": "audio inputs"}
_hints = cache(get_type_hints)


def _matches(value: object, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return any(_matches(value, choice) for choice in get_args(hint))
    if origin is Literal:
        return isinstance(value, str)  # the engine names the choices
    if origin is bool:
        return isinstance(value, bool | np.bool_)
    if origin in (int, float):
        kind = numbers.Integral if origin is int else numbers.Real
        return not isinstance(value, bool) and isinstance(value, kind)
    if origin is Sequence:
        is_list = value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, Sequence)
        return is_list and not isinstance(value, str | bytes | bytearray)
    return isinstance(value, origin)


def _describe(hint: Any) -> str:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_describe(one) for one in get_args(hint) if one is not type(None)))
    return "str" if origin is Literal else str(origin.__name__)


def check_type(name: str, value: Any, hint: Any) -> None:
    """Also checks the items of a sequence."""
    if not _matches(value, hint):
        raise TypeError(f"{name} must be {_describe(hint)}, not {type(value).__name__}")
    if not _matches(value, Sequence):
        return
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    item_hint = next(get_args(one)[0] for one in choices if get_origin(one) is Sequence)
    # One item of each type is enough, and keeps long lists of tokens cheap.
    for item in {type(item): item for item in value}.values():
        check_type(f"each item of {name}", item, item_hint)


def check_options(options: Mapping[str, object], declaration: type) -> dict[str, Any]:
    """Gives those that are not None."""
    hints = _hints(declaration)
    for name, value in options.items():
        if name in _UNSUPPORTED:
            if value is None:
                continue
            raise UnsupportedError(f"{name}: {_UNSUPPORTED[name]} are not supported")
        if name not in hints:
            raise TypeError(f"unexpected keyword argument {name!r}")
        check_type(name, value, hints[name])
    return {name: value for name, value in options.items() if value is not None}


def to_int32(name: str, value: int) -> int:
    if not -(2**31) <= value < 2**31:  # ctypes would wrap it around
        raise ValueError(f"{name}: {value} is out of range")
    return int(value)


def to_float32(name: str, value: float) -> float:
    if not abs(value) < 3.4e38:
        raise ValueError(f"{name}: {value} is out of range")
    return float(value)


def to_utf8(name: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{name} has a lone surrogate") from None


def _without_nul(name: str, text: bytes) -> bytes:
    if b"\0" in text:
        raise ValueError(f"{name} has a NUL character")
    return text


def to_c_string(name: str, text: str) -> bytes:
    return _without_nul(name, to_utf8(name, text))


def to_c_path(name: str, path: Any) -> bytes:
    try:
        return _without_nul(name, os.fsencode(path))
    except TypeError:
        raise TypeError(f"{name} must be str or PathLike, not {type(path).__name__}") from None
    except UnicodeEncodeError:
        raise ValueError(f"{name} has a character that no file name can have") from None


def _plain(value: object) -> object:
    if isinstance(value, Completion):
        return value.message
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and _matches(value, Sequence):
        return list(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def to_json(fields: Mapping[str, object]) -> bytes:
    members = []
    for name, value in fields.items():
        try:
            text = _encoder.encode(value)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{name}: {error}") from None
        members.append(to_utf8(name, f'"{name}":{text}'))
    return b"{" + b",".join(members) + b"}"
