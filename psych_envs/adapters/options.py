"""What the single and vector interfaces check and report alike."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from psych_envs.core.engine import Engine
from psych_envs.core.errors import InputError, unknown

RENDER_MODES = ["ansi", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def checked_render_mode(mode: str | None) -> str | None:
    """`mode`, if we can draw it."""
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def checked_options(options: object, valid: tuple[str, ...]) -> Mapping[str, Any]:
    """The options of `reset`, if all are known."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, got {options!r}")
    for name in options:
        if name not in valid:
            raise unknown("reset option", name, valid)
    return options


def dict_maker(keys: Iterable[str], constants: dict[str, Any] | None = None) -> Callable[..., Any]:
    """A function from one value for each key to a new dict of them, and of `constants`.

    It is a dict display, compiled as `namedtuple` compiles its class. `dict(zip(...))` takes
    twice as long, and longer than a whole compiled step.
    """
    names = {f"v{index}": key for index, key in enumerate(keys)}
    fixed = {f"c{index}": key for index, key in enumerate(constants or {})}
    display = ", ".join(f"{key!r}: {name}" for name, key in (names | fixed).items())
    scope = dict(zip(fixed, (constants or {}).values(), strict=True))
    maker: Callable[..., Any] = eval(f"lambda {', '.join(names)}: {{{display}}}", scope)
    return maker


def reveal(engine: Engine) -> dict[str, Any]:
    """Every patient's traits and true state, by column name."""
    layout = engine.config.task.layout
    return layout.table(engine.state, layout.columns)
