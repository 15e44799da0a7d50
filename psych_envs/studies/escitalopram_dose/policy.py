"""What the trained agents do and attend to (sections 3.2, 3.3 and 3.5), and the ablations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.engine.config import Config
from psych_envs.envs.escitalopram_dose.clinic import DECREASE
from psych_envs.evaluation.rollout import batches
from psych_envs.explain.local import lime_explanation
from psych_envs.explain.subject import Subject
from psych_envs.stats.agreement import Row
from psych_envs.stats.intervals import seed_interval
from psych_envs.stats.repeats import by_band, by_scatter, claim
from psych_envs.studies.escitalopram_dose.case import PATIENT
from psych_envs.studies.study import Study, Trained, visits

PAPER_EPISODES = 100
ACTION_SHARES = (0.99, 0.0, 0.0, 0.01)
SHARE_TOLERANCE = 0.05
MILD_AND_OBESE = {"depression": 14.0, "bmi": 32.0}
LIME_PATIENT = PATIENT | {"bmi": 23.75, "age_years": 30.0}
"""Inside the two bins that the paper's explanation names: BMI/25 in 0.9-1, and age/62 to 0.55."""


def action_shares(policy: Any, config: Config, patient: object = None) -> Array:
    """How often each action is taken, over as many episodes as the paper played."""
    taken = visits(policy, config, PAPER_EPISODES, patient)["action"].dropna().astype(int)
    return np.bincount(taken, minlength=len(config.task.actions)) / len(taken)


def action_rows(study: Study) -> tuple[list[Row], pd.DataFrame]:
    """Each action's share, and those shares for each seed."""
    names = study.config.task.actions
    shares = np.array([action_shares(agent.policy, study.config) for agent in study.agents])
    random, constant = (action_shares(name, study.config) for name in ("random", "constant"))
    wins = np.bincount(shares.argmax(axis=1), minlength=len(names))
    updates = np.mean([np.nanmax(a.progress.get("train/n_updates", 0)) for a in study.agents])
    rows = [
        by_band(
            f"Share of actions: {name}",
            published,
            shares[:, k],
            (max(published - SHARE_TOLERANCE, 0), min(published + SHARE_TOLERANCE, 1)),
            share=True,
            note=f"The commonest action for {wins[k]} of {len(shares)} seeds.",
            random=random[k],
            constant=constant[k],
        )
        for k, (name, published) in enumerate(zip(names, ACTION_SHARES, strict=True))
    ]
    rows[0]["note"] += (
        f" Training makes about {updates:.0f} gradient steps, so the seed decides the policy. "
        "Seeds scatter so widely that nearly any share would pass the usual rule; the band is "
        "5 points."
    )
    return rows, pd.DataFrame(shares, columns=names)


def attention_rows(subjects: Sequence[Subject]) -> tuple[list[Row], pd.DataFrame]:
    """The top weight and the top three ranks, and each seed's mean weights by field label."""
    each = [subject.ask("attention", subject.visits) for subject in subjects]
    weights = pd.DataFrame(
        [w.mean(axis=0) for w in each if w is not None], columns=subjects[0].names
    )
    ranks = weights.rank(axis=1, ascending=False)
    even = f"Even weights would be {1 / weights.shape[1]:.3f}; seeds scatter widely around that."
    rows = [
        by_scatter(
            "Attention on days on the drug", 0.211, weights["days_on_drug"], 0.001, note=even
        )
    ]
    for rank, name in enumerate(("days_on_drug", "side_effects", "dose_mg"), 1):
        label = subjects[0].config.observed[name].doc.lower()
        note = (
            f"Must round to the published rank, which {(ranks[name] == rank).sum()} of "
            f"{len(ranks)} seeds give. The layer has barely left its random start."
        )
        band = (rank - 0.5, rank + 0.5)
        rows.append(by_band(f"Attention rank of {label}", rank, ranks[name], band, note=note))
    return rows, weights.set_axis([field.doc for field in subjects[0].fields], axis=1)


def lime_rows(subjects: Sequence[Subject]) -> tuple[list[Row], dict[str, Any]]:
    """The two published contributions and the first seed's explanation, or why there is none."""
    _, _, first_visit = next(batches(subjects[0].config, 1, 0, LIME_PATIENT))
    try:
        explanations = [lime_explanation(subject, first_visit[0], DECREASE) for subject in subjects]
    except InputError as missing_extra:
        return [], {"lime_missing": str(missing_extra)}
    parts = pd.DataFrame(
        [{part["field"]: part["contribution"] for part in e["contributions"]} for e in explanations]
    )
    note = (
        "Neither BMI nor age enters the paper's equations, so any weight on them is an accident of "
        "one network. The paper does not say what its surrogate predicts; ours predicts the lead "
        "in Q value."
    )
    rows = [
        by_scatter("LIME: BMI's contribution to Decrease", 0.148, parts["bmi"], 0.001, note=note),
        by_scatter(
            "LIME: age's contribution", -0.130, parts["age_years"], 0.001, note="As for BMI."
        ),
    ]
    return rows, {"lime": explanations[0]}


def ablation_rows(study: Study) -> tuple[list[Row], list[dict[str, Any]]]:
    """The two claims of section 2.7, and the results of each variant.

    Changing a weight or the horizon changes the return of an unchanged policy, so the claim of
    "under 5%" is tested by scoring every agent in the standard environment.
    """
    standard = vars(study.config.parameters)

    def returns(agents: Sequence[Trained], **changes: Any) -> Array:
        return np.array([study.evaluate(a.policy, **changes).returns.mean() for a in agents])

    unchanged = returns(study.agents)
    rows, results, prefers = [], [], []
    for name, agents in {"The paper's settings": study.agents, **study.variants}.items():
        scored, paired = returns(agents, **standard), unchanged[: len(agents)]
        change = (scored - paired) / paired.mean()
        shares = [action_shares(a.policy, study.config, MILD_AND_OBESE) for a in agents]
        prefers.append([share.argmax() == DECREASE for share in shares])
        results.append(
            {
                "name": name,
                "own_return": seed_interval(returns(agents)),
                "return": seed_interval(scored),
                "prefers_decrease": int(sum(prefers[-1])),
                "seeds": len(agents),
            }
        )
        if agents is not study.agents:
            note = "The paper says under 5%. Scored in the standard environment, paired by seed."
            label = f"Change in return (%): {name}"
            rows.append(by_band(label, 5, 100 * change, (-5, 5), note=note))
    always = [all(variants) for variants in zip(*prefers, strict=False)]
    name = "Decrease leads in mild, high-BMI cases under every ablation"
    rows.append(claim(name, always, "As for the share of Decrease: it leads only by chance."))
    return rows, results
