"""The calls that are no requests. Each checks its arguments at once, and gives the work as a function."""

import ctypes
import os
from array import array
from collections.abc import Callable, Sequence

from ._arguments import check_type, to_c_path, to_utf8
from ._handles import Handle, read_bytes
from ._native import DETOKENIZE_SHOW_CONTROL, TOKENIZE_ADD_SPECIAL, TOKENIZE_PARSE_SPECIAL, lib
from ._options import StrPath


def tokenizing(model: Handle, text: str, add_special: bool, parse_special: bool) -> Callable[[], list[int]]:
    check_type("text", text, str)
    check_type("add_special", add_special, bool)
    check_type("parse_special", parse_special, bool)
    data = to_utf8("text", text)
    flags = (TOKENIZE_ADD_SPECIAL if add_special else 0) | (TOKENIZE_PARSE_SPECIAL if parse_special else 0)
    return lambda: array("i", read_bytes(lib.suri_tokenize, model, data, len(data), flags)).tolist()


def detokenizing(model: Handle, tokens: Sequence[int], skip_special_tokens: bool) -> Callable[[], str]:
    check_type("tokens", tokens, Sequence[int])
    check_type("skip_special_tokens", skip_special_tokens, bool)
    try:
        ids = array("i", tokens)
    except OverflowError:
        raise ValueError("tokens: an id is out of range") from None
    flags = 0 if skip_special_tokens else DETOKENIZE_SHOW_CONTROL
    return lambda: read_bytes(lib.suri_detokenize, model, ids.tobytes(), len(ids), flags).decode()


def saving_state(engine: Handle, path: StrPath) -> Callable[[], int]:
    c_path = to_c_path("path", path)

    def save() -> int:
        saved = ctypes.c_size_t()
        lib.suri_engine_save_state(engine, c_path, None, 0, saved)
        return saved.value

    return save


def loading_state(engine: Handle, path: StrPath) -> Callable[[], list[int]]:
    c_path = to_c_path("path", path)

    def load() -> list[int]:
        os.stat(path)  # for Python's own kinds of OSError
        return array("i", read_bytes(lib.suri_engine_load_state, engine, c_path)).tolist()

    return load
