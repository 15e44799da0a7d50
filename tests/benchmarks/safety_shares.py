"""How often each safety rule meets usual care: python tests/benchmarks/safety_shares.py [ENV...]

Simulated patients are treated by the guideline rule. A flag or refusal counts at the visits where
it applies, and a limit where the rule's own action breaks it.
"""

import sys
from collections import Counter

import numpy as np

from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.fields import as_float
from psych_envs.core.task import Reading
from psych_envs.core.text import Table
from psych_envs.evaluation.rollout import batches
from psych_envs.explain.charts import Charts

PATIENTS = 4000


def shares(env_id, patients=PATIENTS):
    """The share of visits that each rule catches, and that any rule of each kind does."""
    config = configure(env_id)
    _, engine, _ = next(batches(config, patients, 0))
    task, p, keeper = config.task, config.parameters, Charts(engine)
    lowest, highest, caught, visits = {}, {}, Counter(), 0
    while (active := engine.ongoing).any():
        before, actions = engine.state.copy(), engine.guideline_actions()
        after = keeper.records(keeper.prescribed(np.array(as_float(before)), actions))
        hits = {"Flagged": {}, "Refused": {}, "Overruled": {}}
        for flag in task.flags:
            value = as_float(before)[:, task.layout.indices([flag.reads])].mean(axis=1)
            low = lowest[flag] = np.minimum(lowest.get(flag, value), value)
            high = highest[flag] = np.maximum(highest.get(flag, value), value)
            hits["Flagged"][flag.doc] = flag.raised(Reading(value, value - low, high - value), p)
        hits["Refused"] = {rule.doc: rule.applies(before, p) for rule in task.refusals}
        hits["Overruled"] = {rule.doc: rule.broken(before, after, p) for rule in task.limits}
        left = active.copy()
        for kind, rules in hits.items():
            for doc, hit in rules.items():
                caught[f"{kind}: {doc}"] += (hit & active).sum()
            anyone = left & np.any([*rules.values(), ~active], axis=0)
            caught[kind] += anyone.sum()
            left &= ~anyone
        visits += active.sum()
        engine.step(actions)
    return {name: count / visits for name, count in caught.items()}


if __name__ == "__main__":
    kinds, rows = ("Flagged", "Refused", "Overruled"), []
    for env_id in sys.argv[1:] or ENVIRONMENTS:
        found = shares(env_id)
        each = [(name, f"{share:.2%}") for name, share in found.items() if name not in kinds]
        print(Table("", (env_id, "Visits"), each).markdown(), end="\n\n")
        rows.append([env_id, *(f"{found[kind]:.1%}" for kind in kinds)])
    print(Table("", ("Environment", *kinds), rows).markdown())
