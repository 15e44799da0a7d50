"""What `ope` gives and withholds, for docs/offline.md: `python docs/offline_support.py`."""

import dataclasses
import functools
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import psych_envs
from psych_envs.catalog import configure
from psych_envs.core.text import Table, figure_text
from psych_envs.engine.batch import Engine, spread_seed
from psych_envs.evaluation.actors import Actor, always
from psych_envs.evaluation.rollout import play, rollout
from psych_envs.offline.behaviour import Behaviour
from psych_envs.offline.estimators import IMPORTANCE_SAMPLING, effective_sample_size
from psych_envs.offline.evaluate import built_in_estimates
from psych_envs.offline.replay import logged_for

ENVS = (
    "MoodStabilizer-v0",
    "DepressionSwitch-v0",
    "EscitalopramDose-v0",
    "CircadianHeterogeneous-v0",
    "EscitalopramPKPD-v0",
    "LithiumTDM-v0",
)
DROPOUT = (0, 0.1, 0.3)
BEHAVIOURS = (("guideline", 0.05), ("trained", 0.2), ("guideline", 0.5), ("guideline", 1))
PARTS = {200: 4, 2000: 4, 20_000: 1}
"""Each size of dataset, and how many disjoint ones are cut from a log."""
MOST_ROWS = 1_100_000
CLOSE = 0.1


def trained(config, candidates=40, patients=50):
    """A linear policy from fifteen rounds of the cross-entropy method, which is quick to train."""
    engine, random = Engine(config, candidates * patients), np.random.default_rng(100)
    seeds = np.tile(spread_seed(100, patients), candidates)

    def steps(actor):
        return play(engine, engine.reset(seeds)[0], actor)

    seen = np.concatenate([s.obs for s in steps(Behaviour("guideline", config, 0.5).actor())])
    centre, scale = seen.mean(axis=0), seen.std(axis=0) + 1e-3

    def linear(weights):
        def act(obs):
            inputs = np.column_stack([(obs - centre) / scale, np.full(len(obs), 3)])
            scores = (inputs.reshape(len(weights), -1, len(mean)) @ weights).reshape(len(obs), -1)
            return np.tanh(scores / 5) if config.task.continuous else scores.argmax(axis=1)

        return Actor("trained", lambda engine: act)

    mean, spread = np.zeros((len(centre) + 1, len(config.task.actions))), 1.0
    for _ in range(15):
        weights = random.normal(mean, spread, (candidates, *mean.shape))
        returns = sum(step.rewards for step in steps(linear(weights))).reshape(candidates, -1)
        best = weights[returns.mean(axis=1).argsort()[-8:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
    return linear(mean[None])


def part(logged, first, size):
    """`size` of the logged episodes, from number `first`."""
    rows = slice(*np.searchsorted(logged.episodes, [first, first + size]))
    arrays = {field.name: getattr(logged, field.name) for field in dataclasses.fields(logged)}
    cut = {name: values[rows] for name, values in arrays.items() if values is not None}
    return dataclasses.replace(logged, **cut | {"episodes": cut["episodes"] - first})


def judged(logged, target, header, truth):
    """A row for each estimator. Errors are in SDs of the logged returns."""
    estimates, withheld = built_in_estimates(logged, target, header)
    for name, estimate in estimates.items():
        mean, low, high = np.array(list(estimate.values()), float)
        yield {
            "episodes": len(logged.returns),
            "estimator": name,
            "given": name not in withheld,
            "large_sample": effective_sample_size(logged) >= 100,
            "covers": low <= truth <= high,
            "error": abs(mean - truth) / logged.returns.std(),
        }


def cases(env, dropouts=DROPOUT, behaviours=BEHAVIOURS, parts=PARTS):
    """Every target of one environment, judged on every dataset."""
    task, seed = configure(env).task, 100 * ENVS.index(env)
    policies = {"guideline": "guideline", "trained": trained(configure(env))}
    policies["best constant"] = "constant"
    policies["always raise"] = always(np.full(len(task.actions), 0.5) if task.continuous else 3)

    @functools.cache
    def truth(name, dropout, exploration):
        config = configure(env, dropout_rate=dropout)
        patients = 100_000 if dropout else min(100_000, 2_000_000 // config.steps)
        actor = Behaviour(policies[name], config, exploration).actor()
        return rollout(actor, config, patients, seed=1)["return"].mean()

    for dropout, (turn, (logger, rate)) in itertools.product(dropouts, enumerate(behaviours)):
        seed, config = seed + 1, configure(env, dropout_rate=dropout)
        sizes = {n: k for n, k in parts.items() if dropout or n * config.steps <= MOST_ROWS}
        with tempfile.TemporaryDirectory() as folder:
            path, episodes = Path(folder, "log.npz"), max(n * k for n, k in sizes.items())
            options = {"exploration": rate, "dropout_rate": dropout}
            psych_envs.write_dataset(
                policies[logger], env, path, episodes, 50_000 + seed, **options
            )
            dataset = psych_envs.read_dataset(path)
        exploration = 0.9 * rate if task.continuous else 0
        for place, (name, policy) in enumerate(policies.items()):
            target = Behaviour(policy, config, exploration)
            whole = logged_for(target, dataset)
            for size, repeat in ((n, repeat) for n, k in sizes.items() for repeat in range(k)):
                logged = part(whole, size * repeat, size)
                if repeat or (size > 10_000 and (turn + place + DROPOUT.index(dropout)) % 2):
                    logged = dataclasses.replace(logged, target_distribution=None)  # Q is slow.
                for row in judged(
                    logged, target, dataset.header, truth(name, dropout, exploration)
                ):
                    yield {"env": env, "dropout": dropout, "target": name} | row


def _groups(found):
    yield "All", found
    for column, label in (
        ("env", "{}"),
        ("dropout", "Dropout {:g}"),
        ("episodes", "{:,} episodes"),
    ):
        yield from ((label.format(key), rows) for key, rows in found.groupby(column, sort=False))


def _share(flags):
    return f"{flags.mean():.0%}" if len(flags) else "n/a"


def sampling_table(found):
    """How often the intervals of importance sampling are given, and how often they cover."""
    lines = []
    for label, rows in _groups(found[found.estimator != "fitted_q"]):
        given, weighted = rows[rows.given], rows[rows.estimator == "weighted_is"]
        cover = [_share(given.covers[given.estimator == name]) for name in IMPORTANCE_SAMPLING]
        good = weighted[weighted.covers & (weighted.error < CLOSE)]
        others = [_share(weighted.covers[weighted.large_sample]), _share(~good.given)]
        lines.append([label, f"{weighted.given.sum():,} of {len(weighted):,}", *cover, *others])
    header = ["Given", "Ordinary covers", "Weighted covers", "Per-decision covers"]
    return Table("", ["Cases", *header, "First check alone", "Good but withheld"], lines)


def fitted_table(found):
    """How often fitted Q is given, and how large its errors are."""
    lines = []
    for label, rows in _groups(found[found.estimator == "fitted_q"]):
        errors = [*rows.error[rows.given].quantile([0.5, 0.95, 1])]
        errors += [*rows.error[~rows.given].quantile([0.5, 0.95])]
        cells = [figure_text(error, size=1) for error in errors]
        good = rows[rows.error < CLOSE]
        lines.append([label, f"{rows.given.sum()} of {len(rows)}", *cells, _share(~good.given)])
    header = ["Given", "Median error", "95th percentile", "Largest", "Withheld: median error"]
    return Table("", ["Cases", *header, "Withheld: 95th percentile", "Good but withheld"], lines)


if __name__ == "__main__":
    found = pd.DataFrame([row for env in ENVS for row in cases(env)])
    print(sampling_table(found).markdown(), fitted_table(found).markdown(), sep="\n\n")
