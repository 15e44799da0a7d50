"""The page of `psych-envs reproduce DepressionSwitch-v0`, with the paper's figures 2 to 5."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results
from psych_envs.report.style import BLUE, GREEN, GREY, ORANGE, RED, SKY, letter, panels
from psych_envs.studies.documents import Reproduced
from psych_envs.studies.reproduction_page import moving_average, reproduction_page, seed_band

WINDOW = 10
FEWEST_DAYS = 500
"""A week on a drug is drawn only if the cohort has this many days in it."""

SCORE = "Symptom score (0-1)"


def _course(axes: Axes, days: pd.DataFrame) -> None:
    axes.plot(days["day"], days["score"], color=SKY, lw=1, label="Daily")
    axes.plot(days["day"], days["score_mean_7"], color=BLUE, label="7-day mean")
    for change in days[days["decision"] != "no change"].itertuples():
        label = change.next_drug if change.decision in ("start", "switch") else change.decision
        axes.axvline(change.day, color=RED, lw=1)
        on_axes = axes.get_xaxis_transform()
        axes.text(change.day + 1.5, 0.88, label, transform=on_axes, rotation=90, va="top")
    axes.set(xlabel="Day", ylabel=SCORE, ylim=(0, 1.6 * days["score"].max()))
    axes.set_title("Patient 0, with changes of treatment")
    axes.legend(loc="upper right", ncols=2)


def _cohort(tables: Mapping[str, pd.DataFrame], patients: int) -> Plot:
    figure, axes = panels(2, 2)
    scores, drugs = tables["cohort_scores"], tables["cohort_drugs"]
    axes[0].bar(scores["score"], scores["days"] / 1000, width=0.018, color=SKY)
    axes[0].set(xlabel=SCORE, ylabel="Patient-days (thousands)", xlim=(0, 1))
    axes[0].set_title("Symptom severity")
    axes[1].barh(drugs["drug"].str.capitalize(), drugs["days"] / 1000, color=SKY)
    axes[1].invert_yaxis()
    axes[1].set(title="Medication", xlabel="Patient-days (thousands)")
    weeks = tables["cohort_changes"].query(f"days >= {FEWEST_DAYS}")
    axes[2].plot(7 * weeks["week"] + 3, weeks["chance"], "o-", ms=4)
    axes[2].yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes[2].set(xlabel="Time on the drug (days)", ylabel="Chance a day")
    axes[2].set_title("Switches and dose changes")
    _course(axes[3], tables["cohort_patient"])
    letter(axes)
    caption = f"Figure 2. {patients:,} synthetic patients under the simulated clinician."
    return Plot("figure2", figure, caption)


def _training(data: Reproduced, episodes: pd.DataFrame, progress: pd.DataFrame) -> Plot:
    figure, (returns, epsilon) = panels(1, 2, row_height=3.6)
    smooth = episodes.assign(smooth=moving_average(episodes, "return", WINDOW))
    seed_band(returns, smooth, "episode", "smooth", label=f"Agent, {WINDOW}-episode mean")
    for name, colour, style in (("Guideline rule", GREEN, "--"), ("Random", ORANGE, ":")):
        level = data["policies"][name]["return"]["mean"]
        returns.axhline(level, color=colour, ls=style, label=name)
    returns.set(xlabel="Training episode", ylabel="Return of an episode")
    returns.set_title("Return while exploring")
    returns.legend(loc="center right")
    seed_band(epsilon, progress, "episodes", "rollout/exploration_rate")
    epsilon.set(title="Exploration", xlabel="Training episode", ylabel="Epsilon", ylim=(0, None))
    letter([returns, epsilon])
    caption = "Figure 3. Training: the mean over seeds, shaded from the least to the greatest."
    return Plot("figure3", figure, caption)


def _rewards(rewards: pd.DataFrame, patients: int) -> Plot:
    figure, (axes,) = panels()
    shares = rewards.groupby("reward")["share"].mean()
    axes.bar(shares.index, shares, width=0.009, color=SKY)
    axes.axvline(0, color=GREY, ls="--", lw=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="Reward of a day", ylabel="Share of days")
    caption = (
        f"Figure 4. Daily rewards of every seed's agent on {patients} held-out patients; the end "
        "bars hold all beyond them. Daily noise in the symptoms sets this shape under any policy."
    )
    return Plot("figure4", figure, caption)


def _actions(actions: pd.DataFrame) -> Plot:
    figure, (axes,) = panels()
    names = actions["action"].str.removeprefix("Switch to ").str.capitalize()
    shares = actions.groupby(names, sort=False)["share"].mean()
    axes.bar(shares.index, shares, color=SKY, width=0.6, label="Mean")
    axes.plot(names, actions["share"], "o", color=BLUE, ms=4, alpha=0.7, label="One seed")
    axes.axhline(1 / len(shares), color=RED, ls="--", lw=1, label="Uniform, as the paper describes")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Action", ylabel="Share of days")
    figure.legend(loc="outside lower center", ncols=3)
    caption = (
        "Figure 5. The agents' actions on the same patients. Choosing the current drug changes "
        "nothing, so a drug's share is not a count of switches."
    )
    return Plot("figure5", figure, caption)


def page(results: Results) -> Page:
    """The comparisons and the paper's figures of data. Its figure 1 is a flowchart."""
    data, tables = results.data, results.tables
    left_out = (
        "The paper's review of its trajectories by two psychiatrists (kappa 0.82) was of its own "
        "simulator; ours has had none. Its two example recommendations come without their inputs, "
        "so they cannot be repeated."
    )
    rewards, actions = _rewards(tables["rewards"], data["sample"]), _actions(tables["actions"])
    sections = [
        Section("The synthetic cohort", [_cohort(tables, data["cohort_patients"])]),
        Section("Training", [_training(data, tables["episodes"], tables["progress"])]),
        Section("On held-out patients", [rewards, actions]),
        Section("Not repeated", [left_out]),
    ]
    source = (
        'After "Reinforcement Learning-Based Personalized Depression Treatment Using Synthetic '
        'Data and Real-Time Decision Support", which gives no equations; the simulator is ours.'
    )
    return reproduction_page(data, "Antidepressant switching, reproduced", source, sections)
