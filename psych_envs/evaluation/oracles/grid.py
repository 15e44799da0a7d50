"""Backward induction on a grid, and acting by one step of look-ahead from the true state."""

import numpy as np

from psych_envs.core.engine import Engine
from psych_envs.core.fields import Array, as_float
from psych_envs.core.planning import Grid
from psych_envs.evaluation.oracles.grid_kernels import Mesh, Rows, grid_kernels
from psych_envs.evaluation.oracles.luck import even_draws

MAX_VALUES = 32_000_000
"""How many values a batch keeps. Those of later steps are worked out again when they are due."""

LOOK_AHEAD_DRAWS = 8
"""Looking ahead is done for few states, so it affords this many times the grid's draws."""


def _mesh(engine: Engine, grid: Grid, effort: int) -> Mesh:
    layout = engine.config.task.layout
    axes = {name: np.unique(knots) for name, knots in grid.discrete.items()}
    for name, knots in grid.continuous.items():
        coarse = np.unique(knots)
        places = np.arange((len(coarse) - 1) * effort + 1) / effort
        axes[name] = np.interp(places, np.arange(len(coarse)), coarse)
    sizes = np.array([len(values) for values in axes.values()], np.int64)
    return Mesh(
        columns=layout.indices(axes),
        sizes=sizes,
        knots=np.array([np.resize(values, sizes.max()) for values in axes.values()], float),
        near=np.zeros_like(sizes),
        corners=np.zeros(2 ** len(axes), np.int64),
        shares=np.zeros(2 ** len(axes)),
        entry_of=np.zeros(sizes.prod(), np.int64),
        records=np.zeros(2, layout.dtype),
    )


def _rows(rows: int, entries: int) -> Rows:
    return Rows(
        np.empty(rows),
        np.empty(rows, np.int64),
        np.empty(entries, np.uint32),
        np.empty(entries, np.float32),
    )


class GridPlanner:
    """The oracle of a `Grid`, for one batch of patients.

    Args:
        engine: The batch, just reset.
        grid: The declaration.
        effort: Multiplies the knots of each continuous axis, and the draws.
    """

    def __init__(self, engine: Engine, grid: Grid, effort: int = 1) -> None:
        task = engine.config.task
        self._engine, self._depth, self._kernels = engine, grid.depth, grid_kernels(task)
        self._stay = 1 - engine.config.realism.dropout_rate
        self._mesh = _mesh(engine, grid, effort)
        self._coarse = even_draws(engine.config, grid.draws * effort)
        self._fine = even_draws(engine.config, grid.draws * effort * LOOK_AHEAD_DRAWS)
        entries = len(self._fine.chances) * len(self._mesh.corners)
        self._rows = _rows(len(self._mesh.entry_of) * len(task.actions), entries)
        traits = as_float(engine.state)[:, task.layout.indices(grid.traits)]
        _, self._examples, self._group = np.unique(
            traits, axis=0, return_index=True, return_inverse=True
        )
        self._values: dict[int, Array] = {}

    def _solve(self, left: int) -> None:
        """Keep each group's values with `left` steps to go, and with fewer as memory allows."""
        engine, groups, cells = self._engine, len(self._examples), len(self._mesh.entry_of)
        least = max(left + 1 - max(MAX_VALUES // (groups * cells), 1), 0)
        self._values.clear()
        kept = np.empty((left + 1 - least, groups, cells), np.float32)
        values = np.zeros((left + 1, cells), np.float32)
        for group, patient in enumerate(self._examples):
            while not self._kernels["tabulate"](
                engine.state, patient, engine.setup, self._mesh, self._coarse, self._rows
            ):
                self._rows = _rows(len(self._rows.ends), 2 * len(self._rows.cells))
            self._kernels["back_up"](self._rows, self._stay, values)
            kept[:, group] = values[least:]
        self._values = dict(enumerate(kept, least))

    def action_values(self) -> Array:
        """The return still to come, as predicted for each ongoing patient and each action now."""
        engine = self._engine
        left = min(engine.config.steps - int(engine.state["step"].max()), self._depth) - 1
        if left not in self._values:
            self._solve(left)
        worth = np.zeros((engine.size, len(engine.config.task.actions)))
        self._kernels["look_ahead"](
            *(engine.state, np.flatnonzero(engine.ongoing), engine.setup),
            *(self._mesh, self._fine, self._rows),
            *(self._stay, self._values[left], self._group, worth),
        )
        return worth

    def predicted(self) -> Array:
        """Each patient's expected return from now on, as far as the oracle looks ahead."""
        return np.asarray(self.action_values().max(axis=1))

    def act(self, obs: Array) -> Array:
        """The best actions. The observations are not needed: the true state is known."""
        return np.asarray(self.action_values().argmax(axis=1))
