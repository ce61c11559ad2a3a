"""The limits of this process's Linux control groups.

Slurm and systemd put a job in a nested group, where neither psutil nor joblib looks.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MOUNT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# For versions 2 and 1: the limit's file, the usage's file, and the prefix of the statistics.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def memory_left() -> float:
    """The bytes that can still be used under the tightest limit, or infinity."""
    left = math.inf
    for group in _groups("memory"):
        for limit_file, usage_file, prefix in _MEMORY_FILES:
            if limit := _numbers(group / limit_file):
                statistics = dict(line.split() for line in _lines(group / "memory.stat"))
                # Cached files count as used, but are dropped when the memory is needed.
                cached = sum(
                    int(statistics.get(prefix + key, 0)) for key in ("active_file", "inactive_file")
                )
                left = min(left, limit[0] - max(0, sum(_numbers(group / usage_file)) - cached))
    return max(0, left)


def processor_quota() -> float:
    """The processors' worth of time under the tightest quota, or infinity."""
    quotas = (
        _numbers(group / "cpu.max")
        or _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for group in _groups("cpu")
    )
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the process's group and its ancestors, whose limits all apply."""
    for line in _lines(_MEMBERSHIP):
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = _MOUNT / controller if controllers else _MOUNT
            group = PurePosixPath(name.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text().splitlines()
    except OSError:
        return []


def _numbers(file: Path) -> list[int]:
    """Empty where there is no limit, which is written as "max" or -1."""
    words = " ".join(_lines(file)).split()
    return [int(word) for word in words] if all(map(str.isdecimal, words)) else []
