"""`psych-envs dataset`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from psych_envs.cli.options import POLICY_HELP, Env, Json, Seed, Set, keywords, named_policy
from psych_envs.cli.output import progress_bar, quoted, show
from psych_envs.core.errors import InputError

_POLICY = f"{POLICY_HELP} Or clinician, for the depression paper's cohort table."
_OUT = "A new .npz, .parquet or .csv file, or for Minari a folder such as datasets/guideline-v0."
_EXPLORATION = "From 0, the policy itself, to 1, uniform actions. By default 0.1."
_CONFOUNDING = "How strongly a hidden trait sways the actions, from 0 to 5."
_TRAIT = "The trait that confounds. By default the first hidden one."


def command(
    env: Env,
    policy: Annotated[str, typer.Option(help=_POLICY)],
    out: Annotated[Path, typer.Option(help=_OUT)],
    episodes: Annotated[int, typer.Option(help="How many patients.")] = 1000,
    seed: Seed = 0,
    exploration: Annotated[float | None, typer.Option(help=_EXPLORATION)] = None,
    confounding: Annotated[float | None, typer.Option(help=_CONFOUNDING)] = None,
    trait: Annotated[str | None, typer.Option(help=_TRAIT)] = None,
    settings: Set = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with --out.")] = False,
    as_json: Json = False,
) -> None:
    """Log a behaviour policy's episodes for offline learning and evaluation."""
    from psych_envs.catalog import configure
    from psych_envs.offline.datasets import write_cohort, write_dataset

    options: dict[str, Any] = keywords(settings)
    configure(env, **options)  # So that --set cannot reach the arguments that have flags.
    given = {"exploration": exploration, "confounding": confounding, "trait": trait}
    behaviour = {name: value for name, value in given.items() if value is not None}
    if policy == "clinician" and behaviour:
        raise InputError(f"--{next(iter(behaviour))} does not apply to --policy clinician")
    with progress_bar(f"Writing {out.name}") as on_progress:
        options |= behaviour | {"resume": resume, "on_progress": on_progress}
        if policy == "clinician":
            from psych_envs.studies.cohorts import cohort_tables

            header = write_cohort(cohort_tables, env, out, episodes, seed, **options)
        else:
            header = write_dataset(named_policy(policy), env, out, episodes, seed, **options)
    show(as_json, {"out": out, "policy": policy} | header, _summary(out, header))


def _summary(out: Path, header: dict[str, Any]) -> list[str]:
    lines = [f"Wrote {header['rows']:,} rows from {header['episodes']:,} patients to {out}."]
    if "policy" in header:
        swayed = f", confounded by {header['trait']}" if header["trait"] else ""
        lines.append(f"Policy:   {header['policy']}, exploration {header['exploration']:g}{swayed}")
        lines.append(f"Evaluate: psych-envs ope {quoted(out)} --policy POLICY")
    if out.is_dir():
        from psych_envs.offline.minari_format import ROOT_VARIABLE, root_and_id

        root, name = root_and_id(out)
        setting = f"os.environ[{ROOT_VARIABLE!r}] = {str(root)!r}"
        lines.append(f"Load:     {setting}; minari.load_dataset({name!r})")
    return lines
