"""A patient's chart as text or as an image."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from psych_envs.core.fields import Array, Field
from psych_envs.engine.batch import Engine
from psych_envs.engine.config import Config

Visits = Sequence[Mapping[str, float]]


class VisitLog:
    """The current episode of each patient in a batch, kept only to be drawn."""

    def __init__(self, config: Config, size: int) -> None:
        self._config = config
        self._rows = np.zeros((size, config.steps + 1, len(config.shown)))
        self._lengths = np.zeros(size, int)

    def record(self, engine: Engine, info: Array) -> None:
        """File the latest visit."""
        steps = engine.state["step"].astype(int)
        self._rows[np.arange(engine.size), steps] = info.T
        self._lengths = steps + 1

    def frame(self, mode: str | None, patient: int) -> Any:
        """One patient's episode so far."""
        keys, rows = self._config.shown, self._rows[patient, : self._lengths[patient]]
        return render(mode, self._config, [dict(zip(keys, row, strict=True)) for row in rows])


def render(mode: str | None, config: Config, visits: Visits) -> Any:
    """Draw the `info` of each visit so far."""
    if mode is None:
        return None
    if not visits:
        raise ResetNeeded("render() was called before reset()")
    terms = config.task.layout.having("reward")
    series = [
        (config.shown[name], [visit[name] for visit in visits])
        for name in config.task.layout.spread(config.task.info)
    ]
    series.append((Field("reward", "Reward"), [sum(v[term] for term in terms) for v in visits]))
    title = f"{config.task.name}: {config.task.step_unit} {len(visits) - 1} of {config.steps}"
    return _table(title, series) if mode == "ansi" else _image(title, series, config)


def _table(title: str, series: list[tuple[Field, list[float]]]) -> str:
    latest = 8
    width = max(len(field.label) for field, _ in series)
    lines = [f"{title} (latest on the right)"]
    for field, values in series:
        cells = (field.choices[int(v)] if field.choices else f"{v:.2f}" for v in values[-latest:])
        lines.append(field.label.ljust(width) + "".join(f" {cell[:8]:>8}" for cell in cells))
    return "\n".join(lines) + "\n"


def _image(title: str, series: list[tuple[Field, list[float]]], config: Config) -> Array:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    rows = -(-len(series) // 2)
    figure = Figure(figsize=(8, 0.8 + 1.6 * rows), dpi=80, layout="constrained")
    figure.suptitle(title)
    for position, (field, values) in enumerate(series, 1):
        axes = figure.add_subplot(rows, 2, position)
        style = "steps-pre" if field.role == "treatment" else "default"
        axes.plot(values, marker=".", color="#0072B2", drawstyle=style, clip_on=False)
        axes.set_title(field.label, loc="left", fontsize=10)
        axes.set_xlim(0, config.steps)
        axes.spines[["top", "right"]].set_visible(False)
        if np.isfinite(limits := field.limits(config.parameters)).all():
            axes.set_ylim(limits)
        if field.choices:
            axes.set_yticks(range(len(field.choices)), field.choices, fontsize=8)
        if position > len(series) - 2:
            axes.set_xlabel(config.task.step_unit.capitalize())
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()
