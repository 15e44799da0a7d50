"""The page of `psych-envs demo`."""

from matplotlib.figure import Figure

from psych_envs.report.leaderboard_figures import agent_colours
from psych_envs.report.leaderboard_page import READING, environment_section
from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results
from psych_envs.report.style import GREY, panels


def _courses(results: Results) -> Figure:
    data, courses = results.data, results.tables["courses"]
    patients, colours = courses.groupby("patient"), agent_colours(data)
    figure, axes = panels(
        len(data["shown"]), len(patients), row_height=2.4, sharex=True, sharey="row"
    )
    for column, (_, visits) in enumerate(patients):
        own = axes[column :: len(patients)]
        for panel, (name, label) in zip(own, data["shown"].items(), strict=True):
            for agent, course in visits.groupby("agent", sort=False):
                colour = colours.get(str(agent), GREY)
                panel.plot(course["step"], course[name], marker=".", color=colour, label=agent)
            panel.set_ylabel("" if column else label)
        own[0].set_title(f"Patient {column + 1}")
        own[-1].set_xlabel(data["step_unit"].capitalize())
    axes[0].legend()
    return figure


def page(results: Results) -> Page:
    """One agent against the baselines, and three patients' courses."""
    data = results.data
    caption = "The first three held-out patients, each treated by both policies with the same luck."
    sections = [environment_section(results, env) for env in data["outcomes"]]
    sections.append(Section("Three patients", [Plot("patients", _courses(results), caption)]))
    lead = f"One agent was trained, then tested on {data['patients']:,} new patients. {READING}"
    return Page(data["title"], lead, sections)
