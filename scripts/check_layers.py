#!/usr/bin/env python3
"""Check that each folder includes only the layers that it may know, and that only base knows the system."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

LAYERS = [
    ["base"],
    ["quant"],
    ["formats"],
    ["text", "image"],
    ["graph"],
    ["backends"],
    ["models"],
    ["vision"],
    ["cache"],
    ["sampling", "constraint"],
    ["chat"],
    ["engine", "download", "web"],
    ["tools", "protocol"],
    ["capi", "server"],
    ["cli"],
]
RANK = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}

# Starts of the paths that a folder may not include, although they lie above it.
UNKNOWN_TO = {
    "text": ["formats/tensor", "quant/"],
    "backends": ["text/"],
    "models": ["backends/", "graph/backend.h", "graph/step.h"],
    "image": ["formats/", "quant/"],
    "vision": ["backends/"],
    "cache": ["backends/", "formats/", "models/", "quant/", "graph/program", "graph/backend.h"],
    "sampling": ["backends/", "cache/", "graph/", "models/"],
    "constraint": ["backends/", "cache/", "graph/", "models/"],
    "chat": ["backends/", "cache/", "graph/", "models/"],
    "download": ["backends/", "cache/", "graph/", "models/"],
    "tools": ["download/"],
    "protocol": ["backends/", "cache/", "download/", "graph/"],
    "capi": ["backends/", "cache/", "download/", "web/"],
    "server": ["backends/", "cache/", "graph/", "models/blocks/", "models/import/", "download/"],
    "cli": ["backends/", "cache/", "graph/", "models/blocks/", "models/import/"],
}

# What Linux and macOS do not share. Of sys/, only POSIX's headers pass, and two that every Unix has.
UNPORTABLE_HEADERS = r"""
    (linux|asm|mach|mach-o)/\S+ | (byteswap|elf|endian|features|link|malloc|mntent|numa|numaif)\.h
    | sys/(?!(file|ioctl|mman|resource|select|socket|stat|statvfs|time|types|uio|un|utsname|wait)\.h)\S+
"""
UNPORTABLE_NAMES = r"""
    __(linux|APPLE|ANDROID|GLIBC)__ | \w+_np | sched_(get|set)(affinity|cpu) | cpu_set_t | st_[acm]tim
    | accept4 | pipe2 | dup3 | ppoll | epoll_\w+ | inotify_\w+ | (event|signal)fd | (timer|mem)fd_\w+
    | (posix_)?fallocate | posix_fadvise | fdatasync | sync_file_range | copy_file_range | renameat2 | statx
    | getauxval | getrandom | gettid | get_nprocs | prctl | syscall | sysinfo | sigtimedwait | secure_getenv
    | mremap | memrchr | memalign | mallopt | malloc_(trim|usable_size) | sincosf? | exp10f? | sysctlbyname
    | O_(TMPFILE|DIRECT|PATH|NOATIME) | MAP_(POPULATE|HUGETLB|LOCKED) | MADV_\w+ | SOCK_(CLOEXEC|NONBLOCK)
    | MSG_(NOSIGNAL|MORE) | TCP_(CORK|KEEPIDLE|QUICKACK|USER_TIMEOUT) | POLLRDHUP | _SC_AVPHYS_PAGES
"""
UNPORTABLE = re.compile(
    rf'<({UNPORTABLE_HEADERS})> | \b({UNPORTABLE_NAMES})\b | (?<=")/(proc|sys)/', re.VERBOSE
)


def include_fault(folder: str, included: str) -> str | None:
    other = included.split("/")[0]
    if folder not in RANK or other not in RANK:
        return f"{other if folder in RANK else folder} is not a known layer"
    if other != folder and RANK[other] >= RANK[folder]:
        return f"{folder} may not include {other}, which is not above it"
    if any(included.startswith(start) for start in UNKNOWN_TO.get(folder, [])):
        return f"{folder} must know nothing of {included}"
    return None


def line_fault(folder: str, line: str) -> str | None:
    code = re.sub(r"(^|\s)//.*", "", line)
    if match := re.match(r'\s*#\s*include\s+"([^"]+)"', code):
        return include_fault(folder, match[1])
    if folder != "base" and (match := UNPORTABLE.search(code)):
        return f"{match[0]} is not on every system, so it belongs in src/base, with a fallback"
    return None


def find_faults(root: Path) -> list[str]:
    faults = []
    for path in sorted([*root.glob("src/*/**/*"), *root.glob("apps/*/**/*")]):
        if path.suffix not in (".h", ".cpp"):
            continue
        name = path.relative_to(root)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if message := line_fault(name.parts[1], line):
                faults.append(f"{name}:{number}: {message}")
    return faults


if __name__ == "__main__":
    found = find_faults(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
    sys.exit("\n".join(found) or None)
