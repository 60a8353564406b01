"""What this process can have: memory and cores."""

import ctypes
import os
import re
import sys
import time
from functools import cache, lru_cache
from pathlib import Path

# So many results take about a gigabyte.
DEFAULT_MAX_RESULTS = 10_000_000
# It sets what mallopt(3) calls the dynamic mmap threshold. Each thread may keep twice as much.
_LARGEST_REUSED = 4 << 20
_STATUS = "/proc/self/status"
# Each of Linux's limits on a process, which psutil's figure leaves out, and what counts toward it.
_LIMITS = (
    ("/sys/fs/cgroup/memory.max", "", "RssAnon:"),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", "RssAnon:"),
    ("/proc/self/limits", "Max address space", "VmSize:"),
    ("/proc/self/limits", "Max data size", "VmData:"),
)


def available_threads() -> int:
    return os.process_cpu_count() or 1


def free_memory() -> int:
    """The least of what the machine has free and what its container and `ulimit` leave."""
    return _free_memory(second=int(time.monotonic()))


@lru_cache(1)
def _free_memory(second: int) -> int:
    """Asked once a second at most, since asking takes longer than a small job."""
    import psutil

    available = psutil.virtual_memory().available
    for path, label, used in _LIMITS:
        if (limit := _number(path, label)) is not None:
            available = min(available, limit - (_number(_STATUS, used) or 0))
    return max(available, 0)


@cache
def reuse_memory() -> None:
    """Free one large block, which is never touched. From then on glibc reuses arrays up to its
    size, where it would give each back to the system and wait for fresh pages for the next."""
    bytes(_LARGEST_REUSED)


def release_memory() -> None:
    """Hand back what glibc keeps of freed arrays, which a search's large blocks cannot reuse."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _number(path: str, label: str) -> int | None:
    """The bytes after a label in one of Linux's status files. "Unlimited" is None too."""
    text = Path(path).read_text(errors="replace") if os.access(path, os.R_OK) else ""
    found = re.search(rf"^{label}\s*(\d+)( kB)?", text, re.MULTILINE)
    return None if found is None else int(found[1]) * (1024 if found[2] else 1)
