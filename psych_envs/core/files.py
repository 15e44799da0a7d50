"""Writing so that a kill or a full disk leaves nothing half-made, and reading versioned JSON."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psych_envs.core.errors import InputError

JsonObject = dict[str, Any]
"""A dict of plain values, for when the keys vary or have not been checked yet."""


@contextlib.contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def write_sealed(path: Path, content: bytes) -> None:
    """Store a cache file behind a checksum. If that fails, only time is lost."""
    with contextlib.suppress(OSError), whole_or_absent(path) as partial:
        partial.write_bytes(_seal(path, content) + content)


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` stored under this name, or None if it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    seal, content = stored[:32], stored[32:]
    return content if seal == _seal(path, content) else None


def refuse_to_overwrite(path: Path, advice: str = "choose another --out") -> None:
    """Raise unless `path` is absent or an empty folder."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists; {advice}")


def to_json(document: Any) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN becomes null."""
    loose = json.dumps(document, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=1)


def write_json(path: Path, kind: str, version: int, document: JsonObject) -> None:
    """Store a document under a format name and version."""
    with whole_or_absent(path) as partial:
        text = to_json({"format": kind, "format_version": version, **document})
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path, kind: str, version: int) -> JsonObject:
    """Read what `write_json` stored, refusing another format or a newer version."""
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path.parent} holds no {kind}: {path.name} is missing") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from error
    return checked_format(document, path, kind, version)


def checked_format(document: Any, origin: object, kind: str, version: int) -> JsonObject:
    """`document`, if its header names this format and no newer version."""
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{origin} is not a psych_envs {kind}")
    found = document.get("format_version")
    if not isinstance(found, int):
        raise InputError(f"{origin} is damaged: its format version is {found!r}")
    if found > version:
        raise InputError(
            f"{origin} has format version {found}, newer than this release reads ({version}); "
            "upgrade psych_envs"
        )
    return document
