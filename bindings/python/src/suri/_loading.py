"""Loads a model in a way that its caller, or the end of the process, can cancel."""

import atexit
import ctypes
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._arguments import check_options, check_type, to_c_path, to_c_string, to_float32, to_int32
from ._devices import gpu_settings
from ._errors import Error
from ._handles import HeavyHandle, callback, read_json
from ._jobs import Job
from ._native import PROGRESS_CALLBACK, LoadSettings, ModelSettings, lib
from ._options import LoadOptions, StrPath
from ._results import ModelInfo, make_info

_PATHS = ("cache_folder", "draft_model", "projector", "image_folder")
_exiting = False
_loads_under_way: set[threading.Event] = set()


@atexit.register
def _end_loads() -> None:
    """Python kills a thread that calls back while it shuts down, which the engine would not survive."""
    global _exiting
    _exiting = True
    for ended in list(_loads_under_way):
        ended.wait()


os.register_at_fork(after_in_child=_loads_under_way.clear)


def _override(key: str, value: object) -> bytes:
    check_type("each key of overrides", key, str)
    check_type(f"overrides[{key!r}]", value, bool | int | float | str)
    plain = value.item() if isinstance(value, np.generic) else value
    kind = next((kind for kind in (bool, int, str) if isinstance(plain, kind)), float)
    return to_c_string("overrides", f"{key}={kind.__name__}:{str(plain).lower() if kind is bool else plain}")


def _fill(settings: ctypes.Structure, options: Mapping[str, Any]) -> None:
    settings.size = ctypes.sizeof(settings)
    for name, kind, *_ in settings._fields_:
        if name not in options:
            continue
        value = options[name]
        if kind is ctypes.c_int32:
            value = to_int32(name, value)
        elif kind is ctypes.c_float:
            value = to_float32(name, value)
        elif kind is ctypes.c_char_p:
            value = to_c_path(name, value) if name in _PATHS else to_c_string(name, value)
        setattr(settings, name, value)


def _create_engine(model: HeavyHandle, settings: LoadSettings, go_on: Callable[[float], bool]) -> HeavyHandle:
    def on_progress(share: float, _data: object) -> bool:
        callback.running = True
        try:
            return go_on(share) and not _exiting
        finally:
            callback.running = False

    engine, ended = HeavyHandle(), threading.Event()
    engine.parent = model
    _loads_under_way.add(ended)
    try:
        if not _exiting:
            settings.on_progress = PROGRESS_CALLBACK(on_progress)
        lib.suri_engine_create(model, settings, engine)
    except Error:
        if _exiting and settings.on_progress:
            raise SystemExit from None  # ends the caller, a daemon thread, without a traceback
        raise
    finally:
        _loads_under_way.discard(ended)
        ended.set()
    return engine


def loading(path: StrPath, keywords: Mapping[str, object]) -> Job[tuple[HeavyHandle, ModelInfo]]:
    """The job gives an engine, whose `parent` is the model."""
    c_path = to_c_path("path", path)
    options = check_options(keywords, LoadOptions)
    on_progress = options.pop("on_progress", None)
    overrides = [_override(key, value) for key, value in options.get("overrides", {}).items()]
    options["overrides"] = (ctypes.c_char_p * len(overrides))(*overrides)
    options["override_count"] = len(overrides)
    options["no_mmap"] = not options.get("mmap", True)
    options["no_projector"] = not options.get("vision", True)
    options |= gpu_settings(options)
    model_settings, load_settings = ModelSettings(), LoadSettings()
    _fill(model_settings, options)
    _fill(load_settings, options)

    def go_on(share: float) -> bool:
        job.report(share)
        return not job.abandoned

    def load() -> tuple[HeavyHandle, ModelInfo]:
        os.stat(path)  # for Python's own kinds of OSError
        model = HeavyHandle()
        lib.suri_model_open(c_path, model_settings, model)
        engine = _create_engine(model, load_settings, go_on)
        facts, plan = read_json(lib.suri_model_info, model), read_json(lib.suri_engine_info, engine)
        return engine, make_info(facts, plan)

    job = Job(load, on_progress)
    return job
