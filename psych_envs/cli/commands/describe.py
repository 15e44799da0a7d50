"""`psych-envs describe`."""

from psych_envs.catalog import configure
from psych_envs.cli.options import Env, Json, Set, keywords
from psych_envs.cli.output import show


def command(env: Env, settings: Set = None, as_json: Json = False) -> None:
    """Show an environment's fields, actions, outcomes and parameters."""
    from psych_envs.report.description import describe, description_tables

    description = {"id": env} | describe(configure(env, **keywords(settings)))
    tables = description_tables(description).values()
    show(as_json, description, [f"{env}: {description['summary']}", *tables])
