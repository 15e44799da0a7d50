"""A digest of all that compiled code depends on, so that no cache can serve other code's result."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]


class _ForeignCodeError(Exception):
    """Code from outside the package, which may reach its callees in ways that we cannot follow."""


def fingerprint(*values: Any) -> str | None:
    """A digest of `values`: for a function, of its code and of each function and constant in reach.

    It reads what is in memory and not the files, since that is what numba compiles.

    Returns:
        None if any of that code is from outside this package.
    """
    try:
        return hashlib.sha256(repr(_described(values, {})).encode()).hexdigest()[:16]
    except _ForeignCodeError:
        return None


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE


def _described(value: Any, met: dict[FunctionType, int]) -> Any:
    if isinstance(value, FunctionType):
        if value in met:
            return met[value]
        if not _is_ours(value.__globals__.get("__name__", "")):
            raise _ForeignCodeError
        met[value] = len(met)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        reached = list(_reached(value.__globals__, list(_names(value.__code__))))
        # Compiled code looks its modules up by name when it is loaded, so a move counts too.
        return _described(
            [value.__module__, value.__code__, value.__defaults__, cells, reached], met
        )
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _described(value.co_consts, met)
    if isinstance(value, list | tuple):
        return [_described(item, met) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, ModuleType):
        return value.__name__
    if hasattr(value, "_defn"):  # A numba intrinsic.
        return _described(value._defn, met)
    if hasattr(value, "py_func"):  # A numba dispatcher.
        raise _ForeignCodeError
    return value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _reached(scope: dict[str, Any], names: list[str]) -> Iterator[Any]:
    """The globals that code with these names can use, those of our modules included."""
    for value in (scope[name] for name in names if name in scope):
        yield value
        if isinstance(value, ModuleType) and _is_ours(value.__name__):
            yield [vars(value)[name] for name in names if name in vars(value)]
