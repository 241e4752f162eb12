"""Pictures from files and bytes, as requests take them."""

import base64
import os
from pathlib import Path
from typing import Any

from ._arguments import check_type


def data_url(source: bytes | str | os.PathLike[str]) -> str:
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    kind = "png" if data.startswith(b"\x89PNG") else "jpeg"  # the engine names what it is if it is neither
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def image_part(source: bytes | str | os.PathLike[str]) -> dict[str, Any]:
    """A part of a message's content, from the path or the bytes of a PNG or a JPEG."""
    check_type("source", source, bytes | str | os.PathLike)
    return {"type": "image_url", "image_url": {"url": data_url(source)}}
