"""The paper's results on training, and its claims against the baselines (section 3.1)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.envs.escitalopram_dose.clinic import INCREASE, MAINTAIN, STILL_ILL_SCORE
from psych_envs.evaluation.actors import Act, Actor
from psych_envs.evaluation.result import Evaluation
from psych_envs.stats.agreement import Row
from psych_envs.stats.repeats import by_scatter, claim
from psych_envs.studies.study import Study

WINDOW = 5
PUBLISHED = {"peak": 17.8, "peak_episode": 12, "final": 12.0}


def _start_fixed_dose(engine: Engine) -> Act:
    def act(obs: Array) -> Array:
        s = engine.charts
        still_ill = (s["step"] == 1) & (s["depression"] >= STILL_ILL_SCORE)
        just_raised = (s["step"] == 2) & (s["dose_change_mg"] > 0)
        return np.where(still_ill | just_raised, INCREASE, MAINTAIN)

    return act


FIXED_DOSE = Actor("fixed dose", _start_fixed_dose)
"""The paper's baseline goes from 10 to 20 mg, which no action does; two increases give 22.5."""


def _curve_figures(returns: Array) -> dict[str, Array]:
    """The peak, its episode and the last value of each row's moving average."""
    window = min(WINDOW, returns.shape[1])
    averages = sliding_window_view(returns, window, axis=1).mean(axis=2)
    peak_episode = averages.argmax(axis=1) + window
    return {"peak": averages.max(axis=1), "peak_episode": peak_episode, "final": averages[:, -1]}


def training_rows(study: Study) -> list[Row]:
    """The three figures of the learning curve."""
    episodes = min(len(agent.episodes) for agent in study.agents)
    returns = np.array([agent.episodes["return"][:episodes] for agent in study.agents])
    unlearned = {
        name: _curve_figures(study.evaluate(name, 100 * episodes).returns.reshape(100, episodes))
        for name in ("random", "constant")
    }
    explored = np.mean([a.progress["rollout/exploration_rate"].iloc[-1] for a in study.agents])
    noise = (
        f"Training ends with {explored:.0%} of actions still random, so the curve mostly shows "
        "which patients were drawn. The paper gives no distribution of first scores; ours is "
        "assumed, and sets the level."
    )
    ours = _curve_figures(returns)

    def row(name: str, key: str, digit: float, note: str) -> Row:
        baselines = {policy: float(figures[key].mean()) for policy, figures in unlearned.items()}
        return by_scatter(name, PUBLISHED[key], ours[key], digit, note=note, **baselines)

    return [
        row("Peak of the 5-episode average return", "peak", 0.1, noise),
        row("Episode of that peak", "peak_episode", 1, "The peak can fall anywhere: a weak test."),
        row("Last 5-episode average return", "final", 0.1, "As for the peak."),
    ]


_BETTER = {
    "a higher return": ("return", np.greater),
    "a lower final score": ("final_depression", np.less),
    "a higher remission rate": ("remission", np.greater),
    "no more side effects": ("mean_side_effects", np.less_equal),
}


def baseline_rows(study: Study) -> list[Row]:
    """The claim that the agent beat both baselines on each of four measures."""
    agents = [study.evaluate(agent.policy) for agent in study.agents]
    random, constant, fixed = map(study.evaluate, ("random", "constant", FIXED_DOSE))

    def beats_both(policy: Evaluation, measure: str) -> float:
        key, better = _BETTER[measure]
        theirs = [baseline.columns[key].mean() for baseline in (random, fixed)]
        return float(np.all(better(policy.columns[key].mean(), theirs)))

    return [
        claim(
            f"{measure} than both baselines",
            [beats_both(agent, measure) for agent in agents],
            "The baselines are fixed dose and random. Each seed's agent mostly repeats one action.",
            constant=beats_both(constant, measure),
        )
        for measure in _BETTER
    ]
