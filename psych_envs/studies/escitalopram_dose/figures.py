"""Figures 1 to 4 of the escitalopram paper, from a reproduction's stored results."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from psych_envs.report.page import Plot
from psych_envs.report.results import Results
from psych_envs.report.style import BLUE, GREEN, GREY, ORANGE, PALETTE, RED, SKY, letter, panels
from psych_envs.studies.reproduction_page import moving_average, seed_band


def training(results: Results) -> Plot:
    """Figure 1: one seed as the paper draws it, then all seeds, greedy evaluation and epsilon."""
    data, published, window = results.data, results.data["published"], results.data["window"]
    episodes, progress = results.tables["episodes"], results.tables["progress"]
    episodes = episodes.assign(average=moving_average(episodes, "return", window))
    figure, axes = panels(2, 2)
    one, every, greedy, epsilon = axes

    first = episodes[episodes["seed"] == data["seeds"][0]].set_index("episode")
    one.plot(first["return"], color=SKY, marker=".", linewidth=1, label="Episode")
    one.plot(first["average"], color=BLUE, linewidth=2, label=f"{window}-episode average")
    averages = first["average"].dropna()
    marks = {"Peak": averages.nlargest(1), "Final": averages.tail(1)}
    for (name, mark), marker in zip(marks.items(), "^s", strict=True):
        one.plot(mark, marker, color="black", label=f"{name} {mark.mean():.1f}")
    one.set(title=f"Training, seed {data['seeds'][0]}", ylabel="Return")

    seed_band(every, episodes, "episode", "average", label="Mean and range")
    where = [published["peak_episode"], episodes["episode"].max()]
    every.plot(where, [published["peak"], published["final"]], "D", color=RED, label="Published")
    every.set(title=f"{window}-episode average, all seeds", ylabel="Return")

    # An evaluation can come an episode late, so the seeds are lined up by its number.
    scored = progress.dropna(subset="validation/return")
    due = scored.groupby(scored.groupby("seed").cumcount())["episodes"].transform("min")
    scored = scored.assign(episodes=due)
    seed_band(greedy, scored, "episodes", "validation/return", label="Mean and range", marker="o")
    greedy.set(title="Evaluation without exploration, all seeds", ylabel="Return")
    for panel in (every, greedy):
        for name, colour, style in (("Random", GREY, ":"), ("Best constant", GREEN, "--")):
            level = data["policies"][name]["return"]["mean"]
            panel.axhline(level, color=colour, linestyle=style, label=name)
    for panel in (one, every, greedy):
        low, high = panel.get_ylim()
        panel.set_ylim(low - 0.25 * (high - low), high)
        panel.legend(ncols=4, loc="lower center", columnspacing=1, handlelength=1.5)

    seed_band(epsilon, progress, "episodes", "rollout/exploration_rate")
    epsilon.set(title="Exploration", ylabel="Share of random actions, ε", ylim=(0, 1.03))
    for panel in axes:
        panel.set_xlabel("Episode")
    letter(axes)
    caption = (
        "Figure 1. Training. The paper shows panel (a). Panel (c) scores the greedy policy on "
        "validation patients; the two baselines are on held-out ones."
    )
    return Plot("figure1", figure, caption)


def _spread(count: int) -> np.ndarray:
    """Offsets that keep one dot a seed from hiding the others."""
    return np.linspace(-0.14, 0.14, count)


def actions(results: Results) -> Plot:
    """Figure 2: each action's share beside the paper's, and how often it wins."""
    shares = results.tables["actions"]
    figure, axes = panels(1, 2, row_height=3.4, width_ratios=[3, 2])
    mean, wins = axes
    x = np.arange(shares.shape[1])
    published = results.data["published"]["action_shares"]
    mean.bar_label(mean.bar(x - 0.2, published, 0.38, color=RED, label="Published"), fmt="{:.0%}")
    mean.bar(x + 0.2, shares.mean(), 0.38, color=SKY, label="Ours, mean")
    dots = x + 0.2 + _spread(len(shares))[:, None]
    mean.scatter(dots, shares, s=7, color="black", label="One seed", zorder=3, clip_on=False)
    mean.set_xticks(x, shares.columns)
    mean.set(title="Actions in 100 episodes", ylabel="Share of actions", ylim=(0, 1.22))
    mean.set_yticks(np.linspace(0, 1, 6))
    mean.yaxis.set_major_formatter(PercentFormatter(1))
    mean.legend(ncols=3, loc="upper center")
    counts = shares.idxmax(axis=1).value_counts().reindex(shares.columns, fill_value=0)
    wins.bar_label(wins.bar(shares.columns, counts, color=BLUE))
    wins.set(title="Each seed's commonest action", ylabel="Seeds")
    wins.yaxis.set_major_locator(MaxNLocator(integer=True))
    for panel in axes:
        panel.grid(False, axis="x")
    letter(axes)
    return Plot("figure2", figure, "Figure 2. What the trained agents do, without exploration.")


def attention(results: Results) -> Plot:
    """Figure 3: the mean attention weights, ranked."""
    weights = results.tables["attention"]
    weights = weights[weights.mean().sort_values().index]
    figure, (panel,) = panels(width=8.5, row_height=3.6)
    y = np.arange(weights.shape[1])
    panel.barh(y, weights.mean(), color=SKY, label="Mean")
    panel.scatter(weights, y + 2 * _spread(len(weights))[:, None], s=7, c="black", label="One seed")
    for row, weight in enumerate(weights.mean()):
        panel.text(0.003, row, f"{weight:.3f}", va="center")
    panel.axvline(1 / len(y), color=GREY, linestyle=":", label="Even weights")
    panel.set_yticks(y, weights.columns)
    panel.set(xlabel="Mean attention weight")
    panel.grid(False, axis="y")
    figure.legend(ncols=3, loc="outside upper center")
    caption = (
        "Figure 3. Attention, averaged over the visits that each agent meets. The paper's layer "
        "runs beside the network, where nothing would train it; ours weights the inputs."
    )
    return Plot("figure3", figure, caption)


def _course(axes: list[Axes], course: pd.DataFrame, results: Results) -> None:
    scores, dose, acts = axes
    names = list(results.tables["actions"].columns)
    scores.plot(course["step"], course["depression"], "o-", color=BLUE, label="Depression score")
    scores.plot(course["step"], course["side_effects"], "s-", color=ORANGE, label="Side effects")
    scores.axhline(results.data["remission_below"], color=GREEN, linestyle="--", label="Remission")
    steps = course.dropna(subset="action")
    dose.stairs(steps["dose_mg"], course["step"], baseline=None, color=BLUE, linewidth=2)
    taken = steps["action"].astype(int)
    acts.scatter(steps["step"], taken, s=70, marker="s", c=[PALETTE[k] for k in taken])
    acts.set_yticks(range(len(names)), names)
    acts.set(ylim=(-0.6, len(names) - 0.4), xlabel="Visit")
    acts.xaxis.set_major_locator(MaxNLocator(integer=True))


def course_titles(results: Results) -> dict[str, str]:
    """The stored courses, by key."""
    agent = f"Our agent, seed {results.data['seeds'][0]}"
    return {"paper": "The paper's Table 1", "decrease": "Ours, always Decrease", "agent": agent}


def courses(results: Results) -> Plot:
    """Figure 4: the published course, the same policy in our model, and our first agent."""
    table, band = results.tables["courses"], results.tables["decrease_band"]
    figure, axes = panels(3, 3, row_height=2.1, sharex=True, sharey="row", height_ratios=[2, 1, 1])
    for column, (key, title) in enumerate(course_titles(results).items()):
        _course(axes[column::3], table[table["course"] == key], results)
        axes[column].set_title(title)
    for panel in axes[:2]:
        label = "95% of our always-Decrease courses"
        panel.fill_between(band["step"], band["low"], band["high"], alpha=0.15, lw=0, label=label)
    axes[0].set_ylabel("Points")
    axes[3].set(ylabel="Dose (mg a day)", ylim=(0, 1.1 * table["dose_mg"].max()))
    figure.legend(*axes[0].get_legend_handles_labels(), ncols=4, loc="outside upper center")
    letter(axes[:3])
    caption = (
        "Figure 4. One patient from a score of 14. Panels (b) and (c) are the first held-out "
        "patient, with the same luck; nobody was picked."
    )
    return Plot("figure4", figure, caption)
