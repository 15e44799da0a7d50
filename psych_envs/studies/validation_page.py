"""The page of `psych-envs validate`."""

from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results
from psych_envs.studies.forest import REACH, forest_figure
from psych_envs.studies.tables import headline, validation_table

CAPTION = (
    "Our estimates with their 95% intervals. Each row has its own scale, stretched so that its "
    f"band of agreement fills the shaded strip. An arrow is {REACH} or more half-bands from the "
    "published value."
)


def page(results: Results) -> Page:
    """The forest plot, and the table behind it."""
    data = results.data
    sections = [
        Section("Forest plot", [Plot("forest", forest_figure(data["rows"]), CAPTION)]),
        Section("Figures", [validation_table(data)]),
    ]
    return Page(f"{data['env']} against published figures", headline(data), sections)
