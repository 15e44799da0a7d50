"""The user's files that a job reads as it runs: weights, data, and modules imported by name."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from psych_envs.benchmark.sources import is_library
from psych_envs.evaluation.cache import cache_folder

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share")
_READ_BY: dict[str, set[Path]] = defaultdict(set)
"""By module. A later job in this process finds it imported, and does not read its files again."""

_WATCHES: list[tuple[set[Path], set[Path]]] = []


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _WATCHES and not isinstance(arguments[0], int):
        read, written = _WATCHES[-1]
        writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        (written if writes else read).add(Path(os.fsdecode(arguments[0])).absolute())


@functools.cache
def _listen() -> None:
    sys.addaudithook(_on_event)  # It cannot be removed, so it is added once.


@contextlib.contextmanager
def watching(location: str, results: Path) -> Iterator[dict[str, str | None]]:
    """Yield a dict that ends up with a digest of each file that "module:name" only read."""
    _listen()
    read, found = _READ_BY[location.partition(":")[0]], dict[str, str | None]()
    _WATCHES.append((read, written := set[Path]()))
    try:
        yield found
    finally:
        _WATCHES.pop()
    read -= written
    ours = (resources.files(f"psych_envs{part}") for part in ("", ".agents", ".experiments"))
    others = [str(folder) for folder in (*_SYSTEM, results, cache_folder(), *ours)]
    for path in map(_source, read):
        theirs = not is_library(path) and not any(map(path.is_relative_to, others))
        if theirs and path.suffix != ".nbc" and path.is_file():
            nearby = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            found[str(nearby)] = _digest(path)


def _source(path: Path) -> Path:
    compiled = path.suffix == ".pyc" and path.parent.name == "__pycache__"
    return Path(importlib.util.source_from_cache(path)) if compiled else path


def _digest(path: Path) -> str | None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None


def unchanged(inputs: Mapping[str, str]) -> bool:
    """Whether each file is still as `watching` found it."""
    return all(_digest(Path(name)) == digest for name, digest in inputs.items())
