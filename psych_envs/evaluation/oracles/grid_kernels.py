"""The compiled loops of backward induction."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from psych_envs.core.compile import Builder, compiled
from psych_envs.core.fields import Array
from psych_envs.core.rules import rules_of
from psych_envs.core.task import Task
from psych_envs.evaluation.oracles.luck import Draws

_ON_KNOT = 1e-9


class Mesh(NamedTuple):
    """The axes, and scratch space for placing a state among them.

    Attributes:
        columns: Where each axis's field lies in the state record.
        sizes: How many knots each axis has.
        knots: One padded row an axis.
        near: On each axis, the knot at or below the state placed last.
        corners: The cells around that state.
        shares: Their weights.
        entry_of: For each cell, its latest place in `Rows.cells`.
        records: Two state records.
    """

    columns: Array
    sizes: Array
    knots: Array
    near: Array
    corners: Array
    shares: Array
    entry_of: Array
    records: Array


class Rows(NamedTuple):
    """A sparse matrix of transitions, with one row for each cell and action."""

    rewards: Array
    ends: Array
    cells: Array
    chances: Array


@compiled
def _place(s: Any, mesh: Mesh, chance: float) -> int:
    """Spread `chance` over the cells around a state, and return how many they are."""
    corners, shares, found = mesh.corners, mesh.shares, 1
    corners[0], shares[0] = 0, chance
    for axis in range(len(mesh.columns)):
        x, size, k = s.columns[mesh.columns[axis]], mesh.sizes[axis], mesh.near[axis]
        # Successive states lie close together, so walking beats bisection.
        while k > 0 and x + _ON_KNOT < mesh.knots[axis, k]:
            k -= 1
        while k < size - 1 and x + _ON_KNOT >= mesh.knots[axis, k + 1]:
            k += 1
        mesh.near[axis] = k
        for j in range(found):
            corners[j] = corners[j] * size + k
        beyond = x - mesh.knots[axis, k]
        if beyond > _ON_KNOT and k < size - 1:
            upper = beyond / (mesh.knots[axis, k + 1] - mesh.knots[axis, k])
            for j in range(found):
                corners[found + j], shares[found + j] = corners[j] + 1, shares[j] * upper
                shares[j] *= 1 - upper
            found *= 2
    return found


@compiled
def _expected(rows: Rows, first: int, end: int, values: Array) -> float:
    total = 0.0
    for entry in range(np.uint64(first), np.uint64(end)):  # Unsigned indices need no sign test.
        total += rows.chances[entry] * values[rows.cells[entry]]
    return total


@functools.cache
def grid_kernels(task: Task) -> dict[str, Callable[..., Any]]:
    """The task's `tabulate`, `back_up` and `look_ahead`."""
    build = Builder(task.name, task.respond, _place)
    transition = rules_of(task).transition
    width, actions = len(task.layout.columns), len(task.actions)

    # fmt: off
    @build.inner
    def write_row(
        start: Any, p: Any, action: int, mesh: Mesh, draws: Draws, rows: Rows, first: int
    ) -> tuple[float, int]:
        s, expected, end = mesh.records[0], 0.0, first
        for k in range(len(draws.chances)):
            for j in range(width):
                s.columns[j] = start.columns[j]
            s.taken = draws.taken[k]
            reward, ended = transition(s, p, action, draws.noise[k])
            expected += draws.chances[k] * reward
            if ended:
                continue
            for j in range(_place(s, mesh, draws.chances[k])):
                cell = mesh.corners[j]
                entry = mesh.entry_of[cell]
                if first <= entry < end and rows.cells[entry] == cell:
                    rows.chances[entry] += mesh.shares[j]
                else:
                    mesh.entry_of[cell] = end
                    rows.cells[end], rows.chances[end] = cell, mesh.shares[j]
                    end += 1
        return expected, end

    @build.kernel
    def tabulate(
        state: Array, patient: int, setup: Array, mesh: Mesh, draws: Draws, rows: Rows
    ) -> bool:
        """Fill `rows` for one patient's traits; False if they do not fit."""
        start, end = mesh.records[1], 0
        for j in range(width):
            start.columns[j] = state[patient].columns[j]
        for cell in range(len(mesh.entry_of)):
            if end + actions * len(draws.chances) * len(mesh.corners) > len(rows.cells):
                return False
            rest = cell
            for axis in range(len(mesh.columns) - 1, -1, -1):
                start.columns[mesh.columns[axis]] = mesh.knots[axis, rest % mesh.sizes[axis]]
                rest //= mesh.sizes[axis]
            for action in range(actions):
                row = cell * actions + action
                rows.rewards[row], end = write_row(
                    start, setup[0].p, action, mesh, draws, rows, end
                )
                rows.ends[row] = end
        return True

    @build.kernel
    def back_up(rows: Rows, stay: float, values: Array) -> None:
        """Fill `values[k]` with each cell's value when k steps are left."""
        for left in range(1, len(values)):
            later, first = values[left - 1], 0
            for cell in range(values.shape[1]):
                best = -np.inf
                for row in range(cell * actions, (cell + 1) * actions):
                    future = _expected(rows, first, rows.ends[row], later)
                    best, first = max(best, rows.rewards[row] + stay * future), rows.ends[row]
                values[left, cell] = best

    @build.kernel
    def look_ahead(
        state: Array, patients: Array, setup: Array, mesh: Mesh, draws: Draws, rows: Rows,
        stay: float, values: Array, group: Array, worth: Array,
    ) -> None:
        """Fill `worth` with the value of each action in the patients' true states."""
        for i in patients:
            for action in range(actions):
                reward, end = write_row(state[i], setup[0].p, action, mesh, draws, rows, 0)
                worth[i, action] = reward + stay * _expected(rows, 0, end, values[group[i]])
    # fmt: on

    return {kernel.__name__: kernel for kernel in (tabulate, back_up, look_ahead)}
