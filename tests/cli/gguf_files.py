"""Reads and writes GGUF files, with each key as its exact type and bytes."""

import math
import struct
from pathlib import Path
from types import SimpleNamespace

U8, U16, U32, I32, F32, BOOL, STRING, ARRAY, U64 = 0, 2, 4, 5, 6, 7, 8, 9, 10
FORMATS = "BbHhIif?  Qqd"


def string(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def write_gguf(path, keys, tensors, alignment=32):
    """`keys` maps names to (type, bytes), and `tensors` to the bytes of an F32 vector or a shape of zeros."""
    header = bytearray(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys)))
    header += b"".join(string(key) + struct.pack("<I", kind) + data for key, (kind, data) in keys.items())
    body = bytearray()
    for name, given in tensors.items():
        is_shape = isinstance(given, tuple)
        shape, data = (given, bytes(4 * math.prod(given))) if is_shape else ([len(given) // 4], given)
        header += string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(body))
        body += data + bytes(-len(data) % alignment)
    path.write_bytes(header + bytes(-len(header) % alignment) + body)
    return path


def read_header(path):
    """`values` and `types` by key, an array's type as a list; and each tensor's type id by name."""
    data, place = Path(path).read_bytes(), 8

    def numbers(layout):
        nonlocal place
        place += struct.calcsize("<" + layout)
        return struct.unpack_from("<" + layout, data, place - struct.calcsize("<" + layout))

    def value(kind):
        if kind == STRING:
            return kind, numbers(f"{numbers('Q')[0]}s")[0].decode()
        if kind == ARRAY:
            inner, count = numbers("IQ")
            return [inner], [value(inner)[1] for _ in range(count)]
        return kind, numbers(FORMATS[kind])[0]

    header = SimpleNamespace(values={}, types={}, tensors={})
    tensors, keys = numbers("QQ")
    for _ in range(keys):
        key = value(STRING)[1]
        header.types[key], header.values[key] = value(numbers("I")[0])
    for _ in range(tensors):
        name = value(STRING)[1]
        header.tensors[name] = numbers(f"{numbers('I')[0]}QIQ")[-2]
    return header
