"""The page of `psych-envs explain`."""

from psych_envs.core.text import Table
from psych_envs.explain import text
from psych_envs.explain.figures import importance_plot, lime_plot, map_plot
from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results


def page(results: Results) -> Page:
    """One decision, then the policy as a whole."""
    found = results.data
    decision: list[str | Table | Plot] = [*text.ratings_table(found)]
    for number, explanation in enumerate(found["lime"], 1):
        name = "lime" if len(found["lime"]) == 1 else f"lime_{number}"
        flat = explanation["fit"] is None
        decision.append(text.lime_table(explanation) if flat else lime_plot(explanation, name))
    overall = importance_plot(found), text.importance_table(found)
    sections = [Section("This decision", decision), Section("What the policy relies on", overall)]
    if found["map"]:
        sections.append(Section("Map of the policy", [map_plot(found)]))
    return Page(f"A policy for {found['env']}, explained", text.headline(found), sections)
