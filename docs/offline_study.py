"""The table and figure of docs/offline.md: `python docs/offline_study.py` (about two minutes)."""

import tempfile
from pathlib import Path

import matplotlib
import numpy as np

import psych_envs
from psych_envs.core.text import Table, estimate_text
from psych_envs.offline.behaviour import Behaviour
from psych_envs.offline.datasets import Dataset
from psych_envs.offline.estimators import (
    IMPORTANCE_SAMPLING,
    effective_sample_size,
    fitted_q_evaluation,
)
from psych_envs.offline.replay import logged_for
from psych_envs.report.style import PALETTE, RC, letter, panels

ENV, EXPLORATION, REPEATS = "MoodStabilizer-v0", 0.3, 8
SIZES = (100, 1000, 10_000, 100_000)
ESTIMATORS = ("Ordinary IS", "Weighted IS", "Per-decision IS", "Fitted Q")
CONDITIONS = {
    "No confounding": (0, "true"),
    "Confounded, true propensities": (1, "true"),
    "Confounded, observed propensities": (1, "observed"),
}


def titration(obs):
    """Raise the dose one step a visit to 200 mg, then hold it."""
    return np.where(obs[:, 4] * 300 < 199, 3, 2)


POLICIES = {"Titration": titration, "Guideline": "guideline"}


def one_repeat(policy, seed):
    """By condition and size: the four estimates and the effective sample size."""
    datasets, fitted, found = {}, {}, []
    for confounding in (0, 1):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.npz")
            options = {"exploration": EXPLORATION, "confounding": confounding, "split": "test"}
            psych_envs.write_dataset(policy, ENV, path, SIZES[-1], seed, **options)
            datasets[confounding] = psych_envs.read_dataset(path)
    for confounding, propensities in CONDITIONS.values():
        whole = datasets[confounding]
        for size in SIZES:
            rows = np.searchsorted(whole.arrays["episodes"], size)
            part = Dataset(whole.header, {name: v[:rows] for name, v in whole.arrays.items()})
            logged = logged_for(Behaviour(policy, whole.config), part, propensities)
            if (confounding, size) not in fitted:  # It uses no propensities.
                fitted[confounding, size] = fitted_q_evaluation(logged).value
            sampled = [estimator(logged)["mean"] for estimator in IMPORTANCE_SAMPLING.values()]
            found.append([*sampled, fitted[confounding, size], effective_sample_size(logged)])
    return np.array(found, float).reshape(len(CONDITIONS), len(SIZES), -1)


def table(results, truths):
    """Each estimator's mean error and its SD over the repeats, at the largest size."""
    rows = []
    for policy, found in results.items():
        for condition, last in zip(CONDITIONS, found[:, :, -1].swapaxes(0, 1), strict=True):
            errors = (last[:, :-1] - truths[policy]["mean"]).T
            cells = [f"{error.mean():+z.1f} ({error.std(ddof=1):.1f})" for error in errors]
            rows.append([policy, condition, *cells, f"{last[:, -1].mean():,.0f}"])
    return Table("", ["Policy", "Data", *ESTIMATORS, "Effective sample size"], rows)


def figure(results, truths):
    """Root mean squared error against the size of the dataset."""
    drawn, axes = panels(len(results), len(CONDITIONS), row_height=2.9, sharex=True, sharey=True)
    for (policy, found), row in zip(results.items(), (axes[:3], axes[3:]), strict=True):
        errors = np.sqrt(np.nanmean((found[..., :-1] - truths[policy]["mean"]) ** 2, axis=0))
        for panel, condition, lines in zip(row, CONDITIONS, errors, strict=True):
            for name, line, colour, mark in zip(ESTIMATORS, lines.T, PALETTE, "os^D", strict=False):
                panel.loglog(SIZES, line, marker=mark, markersize=4.5, color=colour, label=name)
            panel.set_title(condition)
            panel.set_yticks([0.3, 1, 3, 10, 30])
            panel.yaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_major_formatter("{x:,.0f}")
        row[0].set_ylabel(f"{policy}: RMS error in return")
    for panel in axes[3:]:
        panel.set_xlabel("Episodes")
    letter(axes)
    drawn.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return drawn


def study():
    """The estimates by policy, repeat, condition, size and estimator; and the true values."""
    results, truths = {}, {}
    for name, policy in POLICIES.items():
        truths[name] = psych_envs.evaluate(policy, ENV, 1_000_000, seed=REPEATS)["return"]
        results[name] = np.array([one_repeat(policy, seed) for seed in range(REPEATS)])
    return results, truths


if __name__ == "__main__":
    results, truths = study()
    for name, truth in truths.items():
        print(f"{name}: true value {estimate_text(truth)}")
    print(table(results, truths).markdown())
    with matplotlib.rc_context(RC):
        figure(results, truths).savefig(Path(__file__).with_name("offline_study.png"))
