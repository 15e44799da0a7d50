"""How often each safety rule meets usual care: python tests/benchmarks/safety_shares.py [ENV...]

Simulated patients are treated by the guideline rule. A flag or refusal counts at the visits where
it applies, and a limit where the rule's own action breaks it.
"""

import sys

import numpy as np

from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.fields import as_float
from psych_envs.core.text import Table
from psych_envs.evaluation.rollout import batches
from psych_envs.records.charts import Charts
from psych_envs.records.columns import Visits
from psych_envs.records.readings import last, verdicts

PATIENTS = 4000


def standing_flags(keeper, charts, owners):
    """For each flag, the visits at which it stands; they come by patient and then time."""
    values = {name: charts[:, i] for name, i in keeper.place.items() if name in keeper.columns}
    for name, ordered in keeper.task.records.tests.items():
        opening = (values["step"] == 0) & keeper.task.records.opens_with_tests
        values[name] = np.where(
            opening | (charts[:, keeper.place[ordered]] > 0), values[name], np.nan
        )
    found = verdicts(keeper, Visits([], owners, values), np.arange(len(owners)))
    return {
        flag.doc: last(owners, np.where(raised | clearing, raised, np.nan)) == 1
        for flag, _, raised, clearing in found
    }


def shares(env_id, patients=PATIENTS):
    """The share of visits that each rule catches, and that any rule of each kind does."""
    config = configure(env_id)
    _, engine, _ = next(batches(config, patients, 0))
    task, p, keeper, steps = config.task, config.parameters, Charts(engine), []
    while (active := engine.ongoing).any():
        actions = engine.guideline_actions()
        steps.append((np.flatnonzero(active), as_float(engine.state)[active], actions[active]))
        engine.step(actions)
    order = np.argsort(np.concatenate([step[0] for step in steps]), kind="stable")
    owners, charts, actions = (np.concatenate(part)[order] for part in zip(*steps, strict=True))
    before, after = keeper.records(charts), keeper.records(keeper.prescribed(charts, actions))
    hits = {
        "Flagged": standing_flags(keeper, charts, owners),
        "Refused": {rule.doc: rule.applies(before, p) for rule in task.refusals},
        "Overruled": {rule.doc: rule.broken(before, after, p) for rule in task.limits},
    }
    found, left = {}, np.ones(len(owners), bool)
    for kind, rules in hits.items():
        found |= {f"{kind}: {doc}": hit.mean() for doc, hit in rules.items()}
        anyone = left & np.any(list(rules.values()), axis=0)
        found[kind] = anyone.mean()
        left &= ~anyone
    return found


if __name__ == "__main__":
    kinds, rows = ("Flagged", "Refused", "Overruled"), []
    for env_id in sys.argv[1:] or ENVIRONMENTS:
        found = shares(env_id)
        each = [(name, f"{share:.2%}") for name, share in found.items() if name not in kinds]
        print(Table("", (env_id, "Visits"), each).markdown(), end="\n\n")
        rows.append([env_id, *(f"{found[kind]:.1%}" for kind in kinds)])
    print(Table("", ("Environment", *kinds), rows).markdown())
