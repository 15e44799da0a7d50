"""Compiling with numba, behind a disk cache that cannot go stale."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).resolve().parents[1]
# NumPy's error model drops the zero test from each division. Nothing here allocates, so numba's
# reference counting, which would cost more than the equations, is off.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def compiled(function: F) -> F:
    """Let kernels call `function`, inlined. It stays plain Python elsewhere; it cannot allocate."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def compiled_apart(function: F) -> F:
    """Like `compiled`, for rare or large code that would bloat its caller's loop."""
    return cast(F, register_jitable(forceinline=False, **_OPTIONS)(function))


@compiled
def clip(value: float, low: float, high: float) -> float:
    """`value` held to [low, high]."""
    return min(max(value, low), high)


@functools.cache
def _folder_digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def source_digest(*functions: Callable[..., Any]) -> str | None:
    """A digest of the core and of every file beside `functions`.

    Returns:
        None for code outside this package, whose callees could be anywhere.
    """
    folders = {Path(inspect.getfile(function)).resolve().parent for function in functions}
    if not all(folder.is_relative_to(_PACKAGE) for folder in folders):
        return None
    parts = [_folder_digest(folder) for folder in sorted(folders | {_PACKAGE / "core"})]
    return hashlib.sha256("".join([numba.__version__, *parts]).encode()).hexdigest()[:16]


class _NamedCache(FunctionCache):  # type: ignore[misc]
    """A cache that trusts the file name, which `Builder` makes from every source involved.

    numba's own key misses edits to callees in other files, and never matches for a closure.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return codegen.magic_tuple()

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next start time, nothing more.
            super().save_overload(sig, data)


class Builder:
    """Compiles the closures that specialise generic code to one task.

    Args:
        label: Tells this specialisation from all others of the same functions.
        functions: One function from each folder whose code the closures reach.
    """

    def __init__(self, label: str, *functions: Callable[..., Any]) -> None:
        self._digest = source_digest(*functions)
        self._suffix = f"{label}_{self._digest or id(self)}"

    def _named(self, function: F) -> F:
        # The name becomes a linker symbol and a cache file, so closures must not share one.
        function.__qualname__ = f"{function.__name__}_{self._suffix}"
        return function

    def inner(self, function: F) -> F:
        """Decorate a closure that only compiled code calls."""
        return compiled(self._named(function))

    def kernel(self, function: F) -> F:
        """Decorate a closure that Python calls, always with the same argument types."""
        dispatcher = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(self._named(function))
        if self._digest:
            with contextlib.suppress(RuntimeError):  # Nowhere is writable: compile each time.
                dispatcher._cache = _NamedCache(function)
        return cast(F, dispatcher)


def bind(kernel: Any, *examples: Any) -> Callable[..., Any]:
    """The kernel's machine code for arguments like `examples`, without numba's type checks.

    Those checks cost more than a step. The caller must keep to the examples' dtypes, numbers of
    dimensions and C order.
    """
    entry: Callable[..., Any] = kernel.compile(tuple(numba.typeof(value) for value in examples))
    return entry
