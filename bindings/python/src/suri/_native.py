"""The part of suri.h that the package uses. ctypes releases the GIL for each call."""

import ctypes
import sys
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from pathlib import Path
from typing import Any

from ._errors import ClosedError, Error, FormatError, LimitError, UnsupportedError

LOG_CALLBACK = CFUNCTYPE(None, c_int, c_char_p, c_void_p)
PROGRESS_CALLBACK = CFUNCTYPE(c_bool, c_float, c_void_p)

TOKENIZE_ADD_SPECIAL = 1
TOKENIZE_PARSE_SPECIAL = 2
DETOKENIZE_SHOW_CONTROL = 1
FINISH_CANCELLED = 6


class ModelSettings(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("chat_template", c_char_p),
        ("quantize", c_char_p),
        ("overrides", POINTER(c_char_p)),
        ("override_count", c_size_t),
        ("tokenizer_only", c_bool),
    ]


class LoadSettings(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("context", c_int32),
        ("parallel", c_int32),
        ("step_tokens", c_int32),
        ("threads", c_int32),
        ("backend", c_char_p),
        ("key_type", c_char_p),
        ("value_type", c_char_p),
        ("cache_folder", c_char_p),
        ("on_progress", PROGRESS_CALLBACK),
        ("progress_data", c_void_p),
        ("rope_scaling", c_char_p),
        ("rope_base", c_float),
        ("rope_factor", c_float),
        ("yarn_original_context", c_int32),
        ("yarn_extrapolation", c_float),
        ("yarn_attention", c_float),
        ("yarn_beta_fast", c_float),
        ("yarn_beta_slow", c_float),
        ("no_mmap", c_bool),
        ("lock", c_bool),
        ("interleave", c_bool),
        ("speculation", c_char_p),
        ("draft_model", c_char_p),
        ("draft_key_type", c_char_p),
        ("draft_value_type", c_char_p),
        ("draft_max", c_int32),
        ("draft_min", c_int32),
        ("draft_p_min", c_float),
        ("no_projector", c_bool),
        ("projector", c_char_p),
        ("image_min_tokens", c_int32),
        ("image_max_tokens", c_int32),
        ("image_folder", c_char_p),
        ("any_image_file", c_bool),
        ("devices", c_char_p),
        ("tensor_split", POINTER(c_float)),
        ("tensor_split_count", c_size_t),
        ("tensor_overrides", POINTER(c_char_p)),
        ("tensor_override_count", c_size_t),
        ("gpu_spare_bytes", c_int64),
        ("max_gpu_layers", c_int32),
        ("cpu_expert_layers", c_int32),
        ("no_gpu_layers", c_bool),
        ("projector_on_cpu", c_bool),
        ("draft_on_cpu", c_bool),
    ]


class AdapterSettings(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("kind", c_int32), ("first_layer", c_int32), ("last_layer", c_int32)]


class AdapterUse(ctypes.Structure):
    _fields_ = [("adapter", c_void_p), ("scale", c_float)]


_OUT = POINTER(c_void_p)
_SIZE = POINTER(c_size_t)

# These return a status, which becomes an exception.
_FALLIBLE: dict[str, list[Any]] = {
    "suri_list_devices": [_OUT],
    "suri_model_open": [c_char_p, POINTER(ModelSettings), _OUT],
    "suri_model_info": [c_void_p, _OUT],
    "suri_tokenize": [c_void_p, c_char_p, c_size_t, c_uint32, _OUT],
    "suri_detokenize": [c_void_p, c_void_p, c_size_t, c_uint32, _OUT],
    "suri_engine_create": [c_void_p, POINTER(LoadSettings), _OUT],
    "suri_engine_info": [c_void_p, _OUT],
    "suri_engine_load_adapter": [c_void_p, c_char_p, POINTER(AdapterSettings), _OUT],
    "suri_engine_set_adapters": [c_void_p, POINTER(AdapterUse), c_size_t],
    "suri_generate": [c_void_p, c_char_p, _OUT],
    "suri_embed": [c_void_p, c_char_p, _OUT],
    "suri_rerank": [c_void_p, c_char_p, _OUT],
    "suri_engine_save_state": [c_void_p, c_char_p, c_void_p, c_size_t, _SIZE],
    "suri_engine_load_state": [c_void_p, c_char_p, _OUT],
    "suri_engine_clear_cache": [c_void_p],
    "suri_stream_next": [c_void_p, c_int32, _OUT],
    "suri_stream_result": [c_void_p, c_size_t, _OUT],
    "suri_stream_descriptor": [c_void_p, POINTER(c_int)],
    "suri_result_json": [c_void_p, _OUT],
}

_INFALLIBLE: dict[str, tuple[Any, list[Any]]] = {
    "suri_last_error": (c_char_p, []),
    "suri_release": (None, [c_void_p]),
    "suri_buffer_data": (c_void_p, [c_void_p]),
    "suri_buffer_size": (c_size_t, [c_void_p]),
    "suri_set_log_callback": (None, [LOG_CALLBACK, c_void_p]),
    "suri_adapter_id": (c_int32, [c_void_p]),
    "suri_engine_close": (None, [c_void_p]),
    "suri_stream_is_done": (c_bool, [c_void_p]),
    "suri_stream_cancel": (None, [c_void_p]),
    "suri_result_index": (c_size_t, [c_void_p]),
    "suri_result_finish": (c_int, [c_void_p]),
    "suri_result_embedding": (c_void_p, [c_void_p, _SIZE]),
}

_EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    2: FormatError,
    3: UnsupportedError,
    4: LimitError,
    5: OSError,
    7: ClosedError,
}


def _check(status: Any, _function: Any, _arguments: Any) -> None:
    if status:
        raise _EXCEPTIONS.get(status, Error)(lib.suri_last_error().decode(errors="replace"))


def _open_library() -> ctypes.CDLL:
    name = "libsuri.1.dylib" if sys.platform == "darwin" else "libsuri.so.1"
    try:
        library = ctypes.CDLL(str(Path(__file__).with_name(name)))
    except OSError as error:
        raise ImportError(f"suri cannot load its engine: {error}") from None
    for name, arguments in _FALLIBLE.items():
        function = getattr(library, name)
        function.argtypes, function.errcheck = arguments, _check
    for name, signature in _INFALLIBLE.items():
        function = getattr(library, name)
        function.restype, function.argtypes = signature
    return library


lib = _open_library()
