"""Figures 1 to 3 of the circadian paper, from a reproduction's stored results."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from psych_envs.report.page import Plot
from psych_envs.report.results import Results
from psych_envs.report.style import BLUE, DIVERGING, GREEN, GREY, RED, SKY, letter, panels
from psych_envs.studies.reproduction_page import moving_average, seed_band

WINDOW = 50


def _name(label: str) -> str:
    return label.partition(" (")[0]


def training(results: Results) -> Plot:
    """Figure 1: returns, both losses, entropy, smoothed returns and episode lengths."""
    episodes, progress = results.tables["episodes"], results.tables["progress"]
    episodes = episodes.assign(average=moving_average(episodes, "return", WINDOW))
    updates = progress.dropna(subset="train/value_loss")
    updates = updates.assign(update=updates.groupby("seed").cumcount() + 1)
    updates = updates.assign(entropy=-updates["train/entropy_loss"])
    figure, axes = panels(2, 3)
    returns, actor, critic, entropy, smoothed, lengths = axes

    seed_band(returns, episodes, "episode", "return", linewidth=0.6)
    returns.set(title="Episode returns", xlabel="Episode", ylabel="Return")
    seed_band(actor, updates, "update", "train/policy_gradient_loss")
    actor.set(title="Actor loss", xlabel="Update", ylabel="Clipped surrogate loss")
    seed_band(critic, updates, "update", "train/value_loss")
    critic.set(title="Critic loss", xlabel="Update", ylabel="Mean squared error")
    seed_band(entropy, updates, "update", "entropy")
    entropy.set(title="Policy entropy", xlabel="Update", ylabel="Entropy (nats)")

    raw = episodes.groupby("episode")["return"].mean()
    smoothed.plot(raw, color=SKY, linewidth=0.5, alpha=0.7, label="Episode")
    seed_band(smoothed, episodes, "episode", "average", label=f"{WINDOW}-episode average")
    for name, colour, style in (("Best constant", GREEN, "--"), ("Random", GREY, ":")):
        level = results.data["policies"][name]["return"]["mean"]
        smoothed.axhline(level, color=colour, linestyle=style, label=name)
    smoothed.set(title="Smoothed returns", xlabel="Episode", ylabel="Return")
    smoothed.legend(loc="lower right", bbox_to_anchor=(1, 0.12))
    seed_band(lengths, episodes, "episode", "steps")
    longest = episodes["steps"].max()
    lengths.set(title="Episode lengths", xlabel="Episode", ylabel="Days", ylim=(0, 1.2 * longest))
    letter(axes)
    caption = "Figure 1. Training. Lines are means over the seeds, and shading is their range."
    return Plot("figure1", figure, caption)


def _final_outcomes(panel: Axes, trials: pd.DataFrame) -> None:
    last = trials.groupby(["seed", "trial"]).last().groupby("seed").mean()
    scale = max(last["reward"].abs().max(), 1)
    values = np.array([last["mood"], last["sleep_quality"], last["reward"] / scale]).T
    width = 0.8 / len(last)
    for k, row in enumerate(values):
        panel.bar(np.arange(3) - 0.4 + (k + 0.5) * width, row, 0.9 * width, color=f"C{k}")
    panel.set_xticks(range(3), ["Mood\nstability", "Sleep\nquality", f"Reward\n÷ {scale:.1f}"])
    panel.set(title="Final outcomes", ylabel="Value on the last day")
    panel.grid(False, axis="x")


def trials(results: Results) -> Plot:
    """Figure 2: every variable by day and the final outcomes, one colour a seed."""
    table, labels = results.tables["trials"], results.data["fields"]
    figure, axes = panels(2, 3)
    names = ["mood", "sleep_quality", "alignment", "stress", "sleep_hours"]
    for panel, name in zip([*axes[:3], *axes[4:]], names, strict=True):
        for k, (seed, own) in enumerate(table.groupby("seed")):
            by_day = own.pivot(index="step", columns="trial", values=name)
            panel.plot(by_day, color=f"C{k}", linewidth=1.3)[0].set_label(f"Seed {seed}")
        low, high = results.data["ranges"][name]
        margin = 0.04 * (high - low)
        panel.set(title=_name(labels[name]), xlabel="Day", ylabel=labels[name])
        panel.set_ylim(low - margin, high + margin)
    hours = axes[-1]
    bands = [
        hours.axhspan(9, 10, color=RED, alpha=0.15, lw=0, label="Published end state"),
        hours.axhspan(7, 8, color=GREEN, alpha=0.15, lw=0, label="Rewarded"),
    ]
    hours.legend(handles=bands, loc="lower left")
    axes[0].legend(loc="lower right")
    _final_outcomes(axes[3], table)
    letter(axes)
    caption = (
        "Figure 2. Five trials of each seed's deterministic policy. With one patient and no noise "
        "a seed's trials coincide, and the seeds often do."
    )
    return Plot("figure2", figure, caption)


def _correlations(panel: Axes, days: pd.DataFrame, names: list[str]) -> None:
    r = days.corr().to_numpy()
    image = panel.imshow(r, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(r):
        colour = "white" if abs(value) > 0.6 else "black"
        text = "n/a" if np.isnan(value) else f"{value:z.2f}"
        panel.text(column, row, text, ha="center", va="center", color=colour)
    panel.set_xticks(range(len(names)), [name.replace(" ", "\n") for name in names])
    panel.set_yticks(range(len(names)), names)
    panel.set_title("Correlations over the days")
    panel.figure.colorbar(image, label="Pearson's r")


def structure(results: Results) -> Plot:
    """Figure 3: one trial as a heat map, a phase portrait, correlations and a path in 3-D."""
    table, labels, seed = results.tables["trials"], results.data["fields"], results.data["seeds"][0]
    days = table[(table["seed"] == seed) & (table["trial"] == 0)].set_index("step")[list(labels)]
    names = [_name(label) for label in labels.values()]
    figure = Figure(figsize=(11, 7.6), layout="constrained")
    heat, phase, correlations = (figure.add_subplot(2, 2, k) for k in (1, 2, 3))
    path: Any = figure.add_subplot(2, 2, 4, projection="3d")

    low, high = np.array([results.data["ranges"][name] for name in labels]).T
    image = heat.imshow(((days - low) / (high - low)).T, vmin=0, vmax=1, aspect="auto")
    heat.set_yticks(range(len(names)), names)
    heat.set(title="State by day", xlabel="Day")
    figure.colorbar(image, label="Share of its range (sleep: 4 to 10 h)")

    quality, mood, alignment = days["sleep_quality"], days["mood"], days["alignment"]
    phase.plot(quality, mood, color=GREY, linewidth=1, zorder=1)
    dots = phase.scatter(quality, mood, c=days.index, zorder=2)
    phase.annotate("Start", (quality[0], mood[0]), (-8, 9), textcoords="offset points")
    phase.set(title="Phase portrait", xlabel=labels["sleep_quality"], ylabel=labels["mood"])
    figure.colorbar(dots, label="Day")

    _correlations(correlations, days, names)
    for panel in (heat, correlations):
        panel.grid(False)

    path.plot(quality, mood, alignment, color=BLUE, linewidth=1)
    path.scatter(quality, mood, alignment, c=days.index, depthshade=False)
    path.set(xlabel=labels["sleep_quality"], ylabel=labels["mood"], zlabel=labels["alignment"])
    path.set_title("(d) Path in three dimensions, coloured by day", loc="left")
    path.view_init(elev=20, azim=-70)
    path.set_box_aspect((5, 4, 3.5), zoom=1.0)
    path.locator_params(nbins=4)
    letter([heat, phase, correlations])
    return Plot("figure3", figure, f"Figure 3. The structure of one trial, seed {seed}.")
