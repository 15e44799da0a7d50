"""`psych-envs evaluate`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from psych_envs.catalog import configure
from psych_envs.cli.options import (
    POLICY_HELP,
    Env,
    Json,
    Seed,
    Set,
    imported,
    keywords,
    named_policy,
)
from psych_envs.cli.output import show
from psych_envs.core.files import refuse_to_overwrite, whole_or_absent


def command(
    env: Env,
    policy: Annotated[str, typer.Option(help=POLICY_HELP)],
    patients: Annotated[int, typer.Option(help="How many held-out patients.")] = 2000,
    seed: Seed = 0,
    against: Annotated[str | None, typer.Option(help="A second policy to compare with.")] = None,
    score: Annotated[bool, typer.Option(help="Run the oracle too, for score and regret.")] = True,
    deterministic: Annotated[
        bool, typer.Option("--deterministic/--sampled", help="Its best actions, or sampled ones.")
    ] = True,
    wrapper: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="Wraps an env as in its training.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="A new CSV file, with a row for each patient.")
    ] = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Evaluate a policy on held-out patients, with 95% intervals."""
    from psych_envs.evaluation.evaluate import evaluate
    from psych_envs.evaluation.summary import summary_blocks
    from psych_envs.evaluation.trained import run_of

    configure(env, **keywords(settings))  # So that no key can pass for one of our own arguments.
    if table:
        refuse_to_overwrite(table, "choose another --table")
    with contextlib.redirect_stdout(sys.stderr):
        first, second = named_policy(policy), against and named_policy(against)
        options: dict[str, Any] = keywords(settings) | {"deterministic": deterministic}
        wrap = imported("wrapper", wrapper) if wrapper else None
        result = evaluate(first, env, patients, seed, wrapper=wrap, **options)
        document = result.document(score)
        if second:
            # The first policy's patients and dynamics; a run keeps only its way of observing them.
            values = vars(result.config.parameters) | vars(result.config.realism)
            trained = run.inherited_keywords if (run := run_of(second)) else {}
            same = {key: values[key] for key in trained if key in values} | result["settings"]
            for own in ("observation", "observe_mask") if trained else ():
                same.pop(own, None)
            document["against"] = result.against(
                evaluate(second, env, patients, seed, deterministic=deterministic, **same)
            )
    if table:
        with whole_or_absent(table) as partial:
            result.table.to_csv(partial)
    show(as_json, document, summary_blocks(document, result.config.task))
