"""Figures 1 to 3 of the mood stabilizer paper, from our results."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from psych_envs.report.page import Plot
from psych_envs.report.style import BLUE, GREEN, GREY, ORANGE, RED, SKY, letter, panels
from psych_envs.studies.reproduction_page import moving_average, seed_band

Range = tuple[float, ...]
CATEGORY_RANGES = {"Excellent": "≥70%", "Good": "50-69%", "Fair": "30-49%", "Poor": "<30%"}
WINDOW = 50
MOOD = "Mood (points)"


def _mark_range(axes: Axes, target: Range) -> None:
    axes.axhspan(target[0], target[1], color=GREEN, alpha=0.18, lw=0, label="Therapeutic range")
    axes.axhline(sum(target) / 2, color=RED, ls="--", lw=1, label="Target")


def training(episodes: pd.DataFrame, target: Range, end_episodes: int) -> Plot:
    """Figure 1: return, mood and time in range over training, and early against late returns."""
    figure, axes = panels(2, 2)
    first = episodes[episodes["seed"] == episodes["seed"].iloc[0]]
    for panel, column, title, label in (
        (axes[0], "return", "Return", "Return of an episode"),
        (axes[1], "mean_mood", "Mean mood", MOOD),
        (axes[2], "time_in_range", "Time in the therapeutic range", "Share of steps"),
    ):
        x, y = first["episode"], first[column]
        panel.scatter(x, y, s=5, color=GREY, alpha=0.35, lw=0, label="Episodes of one seed")
        smooth = episodes.assign(smooth=moving_average(episodes, column, WINDOW))
        seed_band(panel, smooth, "episode", "smooth", label=f"{WINDOW}-episode mean")
        panel.set(title=title, xlabel="Training episode", ylabel=label)
    _mark_range(axes[1], target)
    axes[2].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)

    by_seed = episodes.groupby("seed")["return"]
    early = by_seed.agg(lambda returns: returns.head(end_episodes).mean())
    late = by_seed.agg(lambda returns: returns.tail(end_episodes).mean())
    names = [f"First {end_episodes}", f"Last {end_episodes}"]
    bars = axes[3].bar(names, [early.mean(), late.mean()], color=SKY, width=0.55)
    axes[3].bar_label(bars, fmt="%.1f", label_type="center")
    axes[3].plot(names, [early, late], "o-", color=GREY, ms=3, lw=0.6)
    axes[3].set(xlabel="Training episodes", ylabel="Mean return")
    axes[3].set_title("Early and late in training")
    letter(axes)
    caption = (
        "Figure 1. Training. Blue lines are means over seeds, shaded from the least to the "
        "greatest. In (d) each grey line is one seed."
    )
    return Plot("figure1", figure, caption)


def cases(visits: pd.DataFrame, target: Range) -> Plot:
    """Figure 2: mood, dose and cumulative reward at each visit, with a row for each patient."""
    patients = visits.groupby("patient")
    figure, axes = panels(len(patients), 3, row_height=2.3, sharex=True, sharey="col")
    for row, (number, course) in enumerate(patients):
        mood, dose, reward = axes[3 * row : 3 * row + 3]
        first = course.iloc[0]
        _mark_range(mood, target)
        mood.plot(course["step"], course["mood"], "o-", ms=4)
        mood.set(ylabel=MOOD, ylim=(-4, 104))
        mood.set_title(f"Patient {number}: depression {first['depression']:.2f}")
        dose.plot(course["step"], course["dose_mg"], "o-", ms=4)
        dose.axhline(first["optimal_dose_mg"], color=ORANGE, ls="-.", label="Hidden optimal dose")
        dose.set(title=f"Responsiveness {first['responsiveness']:.2f}", ylabel="Dose (mg)")
        reward.plot(course["step"], course["reward"].fillna(0).cumsum(), "o-", ms=4)
        reward.set(title=f"Return {course['reward'].sum():.1f}", ylabel="Cumulative reward")
    for panel in axes[-3:]:
        panel.set_xlabel("Visit")
    handles = [*axes[0].get_legend_handles_labels()[0], *axes[1].get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    letter(axes)
    caption = (
        "Figure 2. The first seed's agent with the held-out patients who have the paper's numbers. "
        "They are not the paper's patients, and were not picked for their courses."
    )
    return Plot("figure2", figure, caption)


def _distributions(change: Axes, occupancy: Axes, patients: pd.DataFrame) -> None:
    mean_change, mean_share = patients["mood_change"].mean(), patients["time_in_range"].mean()
    change.hist(patients["mood_change"], bins=range(-70, 80, 10), color=SKY, rwidth=0.92)
    change.axvline(0, color=GREY, ls="--", label="No change")
    change.axvline(mean_change, color=BLUE, label=f"Mean {mean_change:+.1f}")
    change.set(title="Mood change", xlabel="Mood change (points)", ylabel="Patients")

    counts = patients["time_in_range"].value_counts()
    occupancy.bar(counts.index, counts, width=0.11, color=SKY)
    occupancy.axvline(0.5, color=RED, ls="--", label="Benchmark 50%")
    occupancy.axvline(mean_share, color=BLUE, label=f"Mean {mean_share:.1%}")
    occupancy.set(xlabel="Share of steps in range", ylabel="Patients", xlim=(-0.08, 1.08))
    occupancy.xaxis.set_major_formatter(PercentFormatter(1))
    occupancy.set_title("Time in range")
    change.legend(loc="upper left")
    occupancy.legend()


def population(patients: pd.DataFrame, target: Range) -> Plot:
    """Figure 3: the outcomes of the held-out patients under one agent."""
    figure, axes = panels(2, 3, row_height=3.3)
    _distributions(axes[0], axes[1], patients)
    moods, severity, doses, categories = axes[2:]

    first, last = patients["first_mood"], patients["first_mood"] + patients["mood_change"]
    moods.axhspan(target[0], target[1], color=GREEN, alpha=0.18, lw=0)
    dots = moods.scatter(first, last, c=patients["time_in_range"], s=14, vmin=0, vmax=1)
    figure.colorbar(dots, label="Time in range", format=PercentFormatter(1))
    moods.plot(*[[first.min(), first.max()]] * 2, color=GREY, ls="--", lw=1)
    moods.set(xlabel="First mood (points)", ylabel="Last mood (points)")
    moods.set_title("First and last mood")

    dots = severity.scatter(
        patients["first_depression"], patients["mood_change"], c=patients["return"], s=14
    )
    figure.colorbar(dots, label="Return")
    severity.axhline(0, color=GREY, ls="--", lw=1)
    severity.set(xlabel="Depression severity (0-1)", ylabel="Mood change (points)")
    severity.set_title("Severity and mood change")

    optimum = patients["first_optimal_dose_mg"]
    ends = optimum.agg(["min", "max"])
    doses.fill_between(ends, 0.8 * ends, 1.2 * ends, color=GREEN, alpha=0.18, lw=0)
    doses.plot(ends, ends, color=GREY, ls="--", lw=1)
    doses.scatter(optimum, patients["last_dose_mg"], s=14, alpha=0.6, lw=0)
    doses.set(title="Dose accuracy", xlabel="Optimal dose (mg)", ylabel="Last dose (mg)")

    shares = [(patients["category"] == name).mean() for name in CATEGORY_RANGES]
    names = [f"{name}\n{span}" for name, span in CATEGORY_RANGES.items()]
    categories.bar_label(categories.bar(names, shares, color=SKY), fmt="{:.1%}")
    categories.set(xlabel="Time in range", ylabel="Share of patients", ylim=(0, 1))
    categories.yaxis.set_major_formatter(PercentFormatter(1))
    categories.set_title("Performance categories")
    letter(axes)
    caption = (
        f"Figure 3. The first seed's agent on {len(patients)} held-out patients, as in the paper. "
        "Green marks the therapeutic range in (c), and doses within 20% of the optimum in (e). "
        "Dashed lines mark no change in (c) and (d), and the optimum in (e)."
    )
    return Plot("figure3", figure, caption)
