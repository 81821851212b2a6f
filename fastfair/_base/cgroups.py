"""The limits that Linux control groups put on this process, in version 1 or 2.

A group is bound by every group above it, so the tightest limit on the way to the top counts.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

PROCESS = Path("/proc/self")
_FILE_CACHE = ("active_file", "inactive_file")


@cache
def _folders(process: Path, controller: str) -> list[Path]:
    """The folders of the process's group and of those above it, as far as they are mounted."""
    folders: list[Path] = []
    with suppress(OSError):  # not Linux
        groups, mounts = ((process / name).read_bytes() for name in ("cgroup", "mountinfo"))
        for line in groups.decode(errors="replace").splitlines():
            _, controllers, group = line.split(":", 2)
            for mount in map(str.split, mounts.decode(errors="replace").splitlines()):
                (root, point), kind, options = mount[3:5], mount[-3], mount[-1]
                served = set(controllers.split(",")) & set(options.split(","))
                if (kind == "cgroup" and controller in served) or (
                    kind == "cgroup2" and not controllers
                ):
                    own = Path(group)
                    inside = own.relative_to(root) if own.is_relative_to(root) else Path()
                    folders += [point / part for part in (inside, *inside.parents)]
    return folders


def core_limits() -> Iterator[float]:
    """How many cores' worth of time each limit allows."""
    for folder in _folders(PROCESS, "cpu"):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # the other version, or "max"
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    yield quota / period


def memory_left() -> Iterator[int]:
    """How many more bytes each limit allows. Cached files count as free: the kernel drops them."""
    for folder in _folders(PROCESS, "memory"):
        for limit, usage, prefix in [
            ("memory.max", "memory.current", ""),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ]:
            with suppress(OSError, ValueError):  # the other version, or "max"
                left = int((folder / limit).read_text())
                with suppress(OSError):
                    left -= int((folder / usage).read_text())
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    left += sum(int(stat.get(prefix + name, 0)) for name in _FILE_CACHE)
                yield left
