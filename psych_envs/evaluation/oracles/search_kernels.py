"""The compiled loop that anneals a plan of actions."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from psych_envs.core.compile import Builder, clip, compiled
from psych_envs.core.fields import Array
from psych_envs.core.rules import rules_of
from psych_envs.core.task import Task
from psych_envs.evaluation.oracles.luck import Draws


class Model(NamedTuple):
    """How a plan is scored.

    Attributes:
        setup: The engine's, with the parameters.
        median: The one draw that a plan's path follows.
        spread: The draws over which the rewards of the careful steps are averaged.
        careful_steps: How many those are.
        stay: The chance of not being lost to follow-up after a step.
    """

    setup: Array
    median: Draws
    spread: Draws
    careful_steps: int
    stay: float


class Course(NamedTuple):
    """A plan and, before each step and after the last, the state, return and chance of being there.

    `states` has one more record still, for scratch.
    """

    plan: Array
    states: Array
    earned: Array
    present: Array


@compiled
def _discrete(row: Array) -> Any:
    return int(row[0])


@compiled
def _continuous(row: Array) -> Any:
    return row


@compiled
def _write_discrete(plan: Array, step: int, action: Any) -> None:
    plan[step, 0] = action


@compiled
def _write_continuous(plan: Array, step: int, action: Any) -> None:
    for j in range(len(action)):
        plan[step, j] = action[j]


@compiled
def _copy_plan(source: Array, target: Array, first: int, end: int) -> None:
    for step in range(first, end):
        for j in range(source.shape[1]):
            target[step, j] = source[step, j]


@functools.cache
def search_kernels(task: Task) -> dict[str, Callable[..., Any]]:
    """The task's `usual_care` and `anneal`."""
    build = Builder(task.name, task.respond, _discrete)
    transition, guideline, width = (
        rules_of(task).transition,
        task.guideline,
        len(task.layout.columns),
    )
    read = _continuous if task.continuous else _discrete
    write = _write_continuous if task.continuous else _write_discrete
    low, high = (-1.0, 1.0) if task.continuous else (0.0, len(task.actions) - 1.0)

    @build.inner
    def copy(source: Any, target: Any) -> None:
        for j in range(width):
            target.columns[j] = source.columns[j]

    @build.inner
    def step_from(start: Any, s: Any, model: Model, action: Any, draws: Draws, k: int) -> Any:
        copy(start, s)
        s.taken = draws.taken[k]
        return transition(s, model.setup[0].p, action, draws.noise[k])

    @build.inner
    def follow(trial: Course, known: Course, first: int, model: Model) -> float:
        """The return of `trial.plan`, which agrees with `known.plan` before step `first`."""
        s, earned, present = known.states[first], known.earned[first], known.present[first]
        for step in range(first, len(trial.plan)):
            action, after = read(trial.plan[step]), trial.states[step + 1]
            reward, ended = step_from(s, after, model, action, model.median, 0)
            if step < model.careful_steps:
                reward = 0.0
                for k in range(len(model.spread.chances)):
                    drawn, _ = step_from(s, trial.states[-1], model, action, model.spread, k)
                    reward += model.spread.chances[k] * drawn
            s, earned = after, earned + present * reward
            present *= 0.0 if ended else model.stay
            trial.earned[step + 1], trial.present[step + 1] = earned, present
        return float(earned)

    @build.kernel
    def usual_care(state: Array, plans: Array, model: Model, course: Course) -> None:
        """Fill each plan with what the guideline would do along the median path."""
        for i in range(len(state)):
            copy(state[i], course.states[0])
            for step in range(plans.shape[1]):
                s, after = course.states[step], course.states[step + 1]
                write(plans[i], step, guideline(s, model.setup[0].p))
                step_from(s, after, model, read(plans[i, step]), model.median, 0)

    # fmt: off
    @build.kernel
    def anneal(
        state: Array, plans: Array, worth: Array, model: Model, edits: Array, slack: Array,
        known: Course, trial: Course,
    ) -> None:
        """Improve each plan in place, keeping a trial that loses less than its `slack`."""
        steps = plans.shape[1]
        for i in range(len(state)):
            copy(state[i], known.states[0])
            _copy_plan(plans[i], trial.plan, 0, steps)
            current = worth[i] = -1e300
            for n in range(len(edits)):
                first = steps if n else 0  # Trial 0 edits nothing, and scores the plan as it is.
                for j in range(edits.shape[1]):
                    edit = edits[n, j]
                    for step in range(edit.first, edit.end):
                        old = trial.plan[step, edit.entry]
                        new = clip(edit.factor * old + edit.offset, low, high)
                        trial.plan[step, edit.entry] = new
                        first = min(first, step) if new != old else first
                if first == steps:
                    continue
                value = follow(trial, known, first, model)
                if value <= current - slack[n]:
                    _copy_plan(known.plan, trial.plan, first, steps)
                    continue
                current = value
                _copy_plan(trial.plan, known.plan, first, steps)
                for step in range(first + 1, steps + 1):
                    copy(trial.states[step], known.states[step])
                    known.earned[step] = trial.earned[step]
                    known.present[step] = trial.present[step]
                if value > worth[i]:
                    worth[i] = value
                    _copy_plan(known.plan, plans[i], 0, steps)
    # fmt: on

    return {kernel.__name__: kernel for kernel in (usual_care, anneal)}
