"""Visit-by-visit recommendations from a patient's own records, within the task's limits."""

import contextlib
import gc
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.data.patient_columns import NO_YES, Visits, one_visit
from psych_envs.data.patient_examples import template
from psych_envs.data.patient_files import read_visits
from psych_envs.explain.charts import Charts
from psych_envs.explain.history import Histories, outside, replay
from psych_envs.explain.limits import best_allowed, broken, nearest_allowed
from psych_envs.explain.recommendation import Recommendation
from psych_envs.explain.subject import Subject

MARGIN = 0.05
"""A sample's extremes fall short of its population's, so the trained range grows by this share."""

UNMET = (
    "a limit applied: the policy never met this state and rates all actions alike, so this is the "
    "guideline rule's action, within the limits"
)

BATCH = 4096
"""Patients handled at once, which bounds the memory that their alternatives take."""


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """A long file makes millions of objects and no cycles; searching them doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Recommender:
    """Recommends the next action from records in clinical units. Research, not medical advice.

    Args:
        policy: From `load_policy`, or any SB3-style policy or function of the observation.
        env_id: Its environment; by default the run's own. A run from another one is refused.
        seed: For the explanations.
        kwargs: Keywords of `gym.make`.

    Attributes:
        columns: What a record holds, besides the `patient`.
    """

    def __init__(self, policy: Any, env_id: str | None = None, seed: int = 0, **kwargs: Any):
        self.subject = Subject(policy, env_id, seed, **kwargs)
        self._keeper = Charts(self.subject.engine)
        self.columns = self._keeper.columns
        self._trained = _trained_range(self.subject)
        self._histories: dict[str, Histories] = {}

    def visit(self, record: Mapping[str, Any] | None = None, /, **values: Any) -> Recommendation:
        """Add one visit to a patient's history, and recommend what to do next.

        A visit with a missing or invalid value, or one that skips a step, gets no recommendation
        and is not kept, so it can be entered again.

        Args:
            record: Values by column name, with `patient` if there is more than one.
            values: The same, as keywords.
        """
        visits = one_visit({**(record or {}), **values}, self.columns)
        (patient,) = visits.patients
        history = replay(self._keeper, visits, self._histories.get(patient))
        if not history.problems:
            self._histories[patient] = history
        return self._recommend(visits.patients, history)[0]

    def forget(self, patient: object = "patient") -> None:
        """Drop a patient's history."""
        self._histories.pop(str(patient), None)

    def template(self) -> str:
        """An example file for this policy, as CSV."""
        return template(self.subject.config)

    @_without_collector()
    def read(
        self,
        path: str | os.PathLike[str],
        date_order: str | None = None,
        encoding: str = "utf-8-sig",
    ) -> Visits:
        """The records in a CSV file; `date_order` is "dmy" or "mdy" for dates like 01/02/2026."""
        return read_visits(Path(path), self.columns, date_order, encoding)

    @_without_collector()
    def recommend(self, visits: Visits | str | os.PathLike[str]) -> list[Recommendation]:
        """One recommendation for each patient in a file, after their last visit. None is kept."""
        visits = visits if isinstance(visits, Visits) else self.read(visits)
        order = np.argsort(visits.owners, kind="stable")
        owners, answers = visits.owners[order], []
        for first in range(0, len(visits.patients), BATCH):
            records = order[slice(*np.searchsorted(owners, [first, first + BATCH]))]
            part = Visits(
                visits.patients[first : first + BATCH],
                visits.owners[records] - first,
                {name: values[records] for name, values in visits.values.items()},
                None if visits.rows is None else visits.rows[records],
            )
            answers += self._recommend(part.patients, replay(self._keeper, part))
        return answers

    def _recommend(self, patients: list[str], history: Histories) -> list[Recommendation]:
        answers = [Recommendation(patient, self.subject) for patient in patients]
        obs = self._keeper.observe(history.charts, history.latest)
        values, (low, high) = self.subject.clinical(obs), self._trained
        beyond = (values < low - 1e-4) | (values > high + 1e-4)
        for i, answer in enumerate(answers):
            answer.refusal = history.problems.get(i)
            answer.observation = None if answer.refusal else obs[i]
        for i in np.flatnonzero(beyond.any(axis=1)).tolist():
            answers[i].refusal = answers[i].refusal or "; ".join(
                outside(self.subject.names[j], values[i, j], low[j], high[j], "trained")
                for j in np.flatnonzero(beyond[i])
            )
        kept = [i for i, answer in enumerate(answers) if not answer.refusal]
        if kept:
            decide = self._continuous if self.subject.task.continuous else self._discrete
            decide([answers[i] for i in kept], history.charts[kept], obs[kept])
        for column in self._keeper.of_kind("measured"):
            for i in np.flatnonzero(np.isnan(history.latest[column.name])).tolist():
                if answers[i].action:
                    answers[i].notes.append(f"{column.name} is missing; its last value stands in")
        return answers

    def _discrete(self, answers: list[Recommendation], charts: Array, obs: Array) -> None:
        keeper, task = self._keeper, self.subject.task
        size, keep, rules = len(task.actions), task.records.keep, [x.doc for x in task.limits]
        wanted, options = self.subject.actions(obs), keeper.options(charts)
        after = options.reshape(-1, charts.shape[1])
        breaks = broken(keeper, charts.repeat(size, axis=0), after).reshape(-1, size)
        kind, ratings = self.subject.preferences(obs) or (None, np.zeros(breaks.shape))
        blank = (np.ptp(ratings, axis=1) == 0) & (kind is not None)
        sound = np.where(blank, keeper.guideline(charts), wanted) if blank.any() else wanted
        choices = best_allowed(keeper, options, breaks < 0, sound, ratings)
        stated = options[..., [keeper.place[name] for name in keeper.stated]]
        treatments = stated[np.arange(len(obs)), choices]
        # Choosing the drug that a patient is on is no change, whatever the action is called.
        idle = np.zeros(len(obs), bool)
        if keep is not None and keeper.stated:
            idle = (treatments == stated[:, keep]).all(axis=1)
        ranked = np.argsort(-ratings, axis=1, kind="stable")
        names = np.where(idle, keep or 0, choices)
        arrays = (wanted, choices, names, breaks, ratings, ranked, treatments, blank)
        rows = zip(answers, *(array.tolist() for array in arrays), strict=True)
        for answer, own, choice, name, broke, rating, order, treatment, unmet in rows:
            answer.policy_choice = own
            if broke[choice] >= 0:
                answer.refusal = _nothing_allowed([rules[number] for number in sorted(set(broke))])
                continue
            answer.action, answer.choice = task.actions[name], choice
            answer.treatment = self._written(treatment)
            if name != choice:
                answer.notes.append(f"“{task.actions[choice]}” leaves the treatment as it is")
            if unmet:
                answer.limit = UNMET
            elif choice != own:
                answer.limit = _overruled(task.actions[own], rules[broke[own]])
            answer.alternatives = [
                {
                    "action": task.actions[a],
                    kind or "value": rating[a] if kind else None,
                    "limit": rules[broke[a]] if broke[a] >= 0 else None,
                }
                for a in order
            ]

    def _written(self, treatment: list[float]) -> dict[str, Any]:
        return {
            name: self.columns[name].written(value) if name in self.columns else NO_YES[int(value)]
            for name, value in zip(self._keeper.stated, treatment, strict=True)
        }

    def _continuous(self, answers: list[Recommendation], charts: Array, obs: Array) -> None:
        keeper, task = self._keeper, self.subject.task
        wanted = self.subject.actions(obs)
        breaks = broken(keeper, charts, keeper.prescribed(charts, wanted))
        choices, over = wanted.copy(), breaks >= 0
        if over.any():
            choices[over] = nearest_allowed(keeper, charts[over], wanted[over])
        still = broken(keeper, charts, keeper.prescribed(charts, choices))
        for i, answer in enumerate(answers):
            answer.policy_choice = own = wanted[i].tolist()
            if still[i] >= 0:
                answer.refusal = _nothing_allowed([task.limits[still[i]].doc])
                continue
            answer.choice = choice = choices[i].tolist()
            answer.action = self.subject.words(choice)
            if over[i]:
                answer.limit = _overruled(self.subject.words(own), task.limits[breaks[i]].doc)


def _overruled(action: str, rule: str) -> str:
    return f"a limit applied: the policy chose “{action}”, but {rule}"


def _nothing_allowed(rules: list[str]) -> str:
    return f"every action would break a limit: {'; '.join(rules)}"


def _trained_range(subject: Subject) -> Array:
    """The least and greatest value of each observed field to accept, in clinical units."""
    bounds = subject.config.limits(subject.config.observed)
    fields = getattr(subject.run, "fields", None)
    if fields is None:
        return bounds
    if [field.name for field in fields] != subject.names:
        raise InputError(f"the run observes other fields than {subject.env_id} now has; retrain it")
    seen = np.array([(f.seen_low * f.divisor, f.seen_high * f.divisor) for f in fields]).T
    wider: Array = np.clip(seen + MARGIN * np.ptp(seen, axis=0) * [[-1], [1]], *bounds)
    return wider
