"""The compiled loops of backward induction."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from psych_envs.core.compile import Builder, compiled
from psych_envs.core.fields import Array
from psych_envs.core.task import Task
from psych_envs.evaluation.oracles.luck import Draws, Events
from psych_envs.evaluation.oracles.steps import chance_of, copy_state, stepper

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
        event_chances: The chance of each rare event, summed over a step's draws.
    """

    columns: Array
    sizes: Array
    knots: Array
    near: Array
    corners: Array
    shares: Array
    entry_of: Array
    records: Array
    event_chances: Array


class Model(NamedTuple):
    """How a step is worked out.

    Attributes:
        setup: The engine's, with the parameters.
        actions: Those considered.
        draws: The ordinary noise.
        events: The rare events.
        stay: The chance of not being lost to follow-up after the step.
    """

    setup: Array
    actions: Array
    draws: Draws
    events: Events
    stay: float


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


@compiled
def _add_to_row(s: Any, chance: float, mesh: Mesh, rows: Rows, first: int, end: int) -> int:
    """Add a state to the row that runs from entry `first` to `end`, and return its new end."""
    for j in range(_place(s, mesh, chance)):
        cell = mesh.corners[j]
        entry = mesh.entry_of[cell]
        if first <= entry < end and rows.cells[entry] == cell:
            rows.chances[entry] += mesh.shares[j]
        else:
            mesh.entry_of[cell] = end
            rows.cells[end], rows.chances[end] = cell, mesh.shares[j]
            end += 1
    return end


@compiled
def _share_out(s: Any, model: Model, mesh: Mesh, chance: float) -> float:
    """Give the rare events their part of an ordinary draw's chance, and return the rest."""
    rest = 1.0
    for k in range(len(mesh.event_chances)):
        part = min(chance_of(model.events, k, s), rest)
        mesh.event_chances[k] += chance * part
        rest -= part
    return chance * rest


@compiled
def _leave_alone(s: Any, p: Any) -> None:
    """The `settle` of a grid that has none."""


@functools.cache
def grid_kernels(task: Task, settle: Callable[..., None] | None) -> dict[str, Callable[..., Any]]:
    """The task's `tabulate`, `back_up` and `look_ahead`."""
    fill_in = settle or _leave_alone
    build = Builder(task.record_types)
    step_from = stepper(task)

    # fmt: off
    @build.inner
    def write_row(
        start: Any, action: int, model: Model, mesh: Mesh, rows: Rows, first: int
    ) -> tuple[float, int]:
        s, p, expected, end = mesh.records[0], model.setup[0].p, 0.0, first
        for k in range(len(model.draws.chances)):
            reward, ended = step_from(start, s, p, action, model.draws, k)
            chance = _share_out(s, model, mesh, model.draws.chances[k])
            expected += chance * reward
            if not ended:
                end = _add_to_row(s, chance * model.stay, mesh, rows, first, end)
        for k in range(len(mesh.event_chances)):
            chance, mesh.event_chances[k] = mesh.event_chances[k], 0.0
            if chance > 0:
                reward, ended = step_from(start, s, p, action, model.events.draws, k)
                expected += chance * reward
                if not ended:
                    end = _add_to_row(s, chance * model.stay, mesh, rows, first, end)
        return expected, end

    @build.kernel
    def tabulate(state: Array, patient: int, model: Model, mesh: Mesh, rows: Rows) -> bool:
        """Fill `rows` for one patient's traits; False if they may not fit."""
        start, row, end = mesh.records[1], 0, 0
        longest = (len(model.draws.chances) + len(mesh.event_chances)) * len(mesh.corners)
        copy_state(state[patient], start)
        for cell in range(len(mesh.entry_of)):
            rest = cell
            for axis in range(len(mesh.columns) - 1, -1, -1):
                start.columns[mesh.columns[axis]] = mesh.knots[axis, rest % mesh.sizes[axis]]
                rest //= mesh.sizes[axis]
            fill_in(start, model.setup[0].p)
            for action in model.actions:
                if end + longest > len(rows.cells):
                    return False
                rows.rewards[row], end = write_row(start, action, model, mesh, rows, end)
                rows.ends[row] = end
                row += 1
        return True

    @build.kernel
    def back_up(rows: Rows, values: Array) -> None:
        """Fill `values[k]` with each cell's value when k steps are left."""
        actions = len(rows.ends) // values.shape[1]
        for left in range(1, len(values)):
            later, first = values[left - 1], 0
            for cell in range(values.shape[1]):
                best = -np.inf
                for row in range(cell * actions, (cell + 1) * actions):
                    future = _expected(rows, first, rows.ends[row], later)
                    best, first = max(best, rows.rewards[row] + future), rows.ends[row]
                values[left, cell] = best

    @build.kernel
    def look_ahead(
        state: Array, patients: Array, model: Model, mesh: Mesh, rows: Rows,
        values: Array, group: Array, worth: Array,
    ) -> None:
        """Fill `worth` with the value of each action in the patients' true states."""
        for i in patients:
            for action in model.actions:
                reward, end = write_row(state[i], action, model, mesh, rows, 0)
                worth[i, action] = reward + _expected(rows, 0, end, values[group[i]])
    # fmt: on

    return {kernel.__name__: kernel for kernel in (tabulate, back_up, look_ahead)}
