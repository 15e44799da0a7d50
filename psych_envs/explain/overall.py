"""What a policy relies on across patients: permutation importance, attention and a map."""

from typing import Any, TypedDict

import numpy as np
from scipy.stats import spearmanr

from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array
from psych_envs.explain.subject import Subject

SHUFFLES, MAP_POINTS = 5, 41


class Importance(TypedDict):
    """What shuffling one field among the visits does to the decisions.

    Attributes:
        importance: The share of decisions that change, or a continuous action's mean change.
        sd: Its SD over the shuffles.
        changes: The mean absolute change for each action.
        effects: The signed change in each action's share or size, for one SD more of the field.
        attention: The field's mean weight, if the policy has an attention layer.
    """

    field: str
    label: str
    importance: float
    sd: float
    changes: dict[str, float]
    effects: dict[str, float]
    attention: float | None


class Axis(TypedDict):
    """One field of a map, with its grid of `values` and its value `here`, in clinical units."""

    field: str
    label: str
    choices: tuple[str, ...]
    values: list[float]
    here: float


class PolicyMap(TypedDict):
    """The `actions` over two fields, indexed by y, x and a continuous action's dimension."""

    x: Axis
    y: Axis
    actions: list[Any]


def permutation_importance(subject: Subject) -> list[Importance]:
    """How much the decisions change when one field is shuffled among visits; largest first."""
    visits, rng = subject.visits, np.random.default_rng(subject.seed)
    actions = subject.task.actions

    def outputs(obs: Array) -> Array:
        chosen = subject.actions(obs)
        return chosen if subject.task.continuous else np.eye(len(actions))[chosen]

    before, attention = outputs(visits), subject.ask("attention", visits)
    rows: list[Importance] = []
    for j, (name, field) in enumerate(zip(subject.names, subject.fields, strict=True)):
        shuffled = np.tile(visits, (SHUFFLES, 1, 1))
        shuffled[..., j] = rng.permuted(shuffled[..., j], axis=1)
        change = outputs(np.concatenate(shuffled)).reshape(SHUFFLES, *before.shape) - before
        each = abs(change).mean(axis=2) if subject.task.continuous else change.any(axis=2)
        sizes = np.asarray(each).mean(axis=1)
        moved = (shuffled[..., j] - visits[:, j]).astype(float)
        slopes = np.einsum("sv,sva->a", moved, change) / max(float((moved**2).sum()), 1e-30)
        rows.append(
            {
                "field": name,
                "label": field.doc,
                "importance": float(sizes.mean()),
                "sd": float(sizes.std(ddof=1)),
                "changes": dict(zip(actions, abs(change).mean(axis=(0, 1)).tolist(), strict=True)),
                "effects": dict(zip(actions, (slopes * visits[:, j].std()).tolist(), strict=True)),
                "attention": None if attention is None else float(attention[:, j].mean()),
            }
        )
    return sorted(rows, key=lambda row: -row["importance"])


def attention_agreement(importance: list[Importance]) -> float | None:
    """The rank correlation of attention with importance; None if either is absent or flat."""
    weights = [row["attention"] for row in importance]
    sizes = [row["importance"] for row in importance]
    if len(set(weights)) < 2 or len(set(sizes)) < 2:
        return None
    return float(spearmanr(weights, sizes).statistic)


def policy_map(subject: Subject, obs: Array, x: str, y: str) -> PolicyMap:
    """The action over a grid of two fields, with the others held as in `obs`."""
    for name in (x, y):
        if name not in subject.names:
            raise unknown("observed field", name, subject.names)
    if x == y:
        raise InputError(f"a map needs two different fields, got {x!r} twice")
    columns = [subject.names.index(name) for name in (x, y)]
    grids = [_grid(subject, obs, j) for j in columns]
    points = np.tile(obs, (len(grids[1]), len(grids[0]), 1))
    points[..., columns] = np.stack(np.meshgrid(*grids), axis=-1) / subject.config.divisors[columns]
    actions = subject.actions(np.concatenate(points))
    x_axis, y_axis = (
        Axis(
            field=subject.names[j],
            label=subject.fields[j].label,
            choices=subject.fields[j].choices,
            values=grid.tolist(),
            here=float(subject.clinical(obs)[j]),
        )
        for j, grid in zip(columns, grids, strict=True)
    )
    actions = actions.reshape(*points.shape[:2], *actions.shape[1:])
    return PolicyMap(x=x_axis, y=y_axis, actions=actions.tolist())


def _grid(subject: Subject, obs: Array, j: int) -> Array:
    """Values over the range that the policy meets, or all that are valid if it meets just one."""
    field, met = subject.fields[j], subject.clinical(np.vstack([subject.visits, obs]))[:, j]
    low, high = met.min(), met.max()
    if high - low < 1e-6:
        low, high = field.limits(subject.config.parameters)
    grid = np.linspace(low, high, MAP_POINTS)
    return np.unique(grid.round()) if subject.is_whole[j] else grid
