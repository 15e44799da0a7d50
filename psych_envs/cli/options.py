"""The arguments that several commands share, and reading them."""

import json
import pkgutil
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from psych_envs.core.errors import InputError

Env = Annotated[str, typer.Argument(metavar="ENV", help="An id from `psych-envs list`.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Seed = Annotated[int, typer.Option(help="The random seed of the patients and their noise.")]
Out = Annotated[Path, typer.Option(help="A folder that does not exist yet.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A keyword of gym.make; may be repeated."),
]
POLICY_HELP = "A run folder, random, constant, guideline, oracle, or module:callable."


def keywords(settings: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` pairs. A value is read as JSON if it can be, and as text otherwise."""
    pairs = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, got {setting!r}")
        try:
            pairs[key] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            try:
                pairs[key] = float(text)  # JSON refuses ".5".
            except ValueError:
                pairs[key] = text
    return pairs


def importable_from_here(*folders: Path) -> None:
    """Let "module:name" find the user's files in the working folder and in `folders`."""
    paths = (str(folder.resolve()) for folder in (Path(), *folders))
    sys.path += [path for path in paths if path not in sys.path]


def named_policy(name: str) -> Any:
    """What `--policy` names: a baseline's name, a loaded run or the user's callable."""
    from psych_envs.evaluation.policies import BASELINES

    if name in BASELINES:
        return name
    if Path(name).is_file():
        raise InputError(f"{name} is a file; give a run folder, or module:name for your own model")
    if Path(name).exists():
        from psych_envs.agents.runs import load_policy

        return load_policy(name)
    if ":" not in name or re.match(r"[A-Za-z]:[\\/]", name):  # A Windows drive is no module.
        raise InputError(f"no policy {name!r}. {POLICY_HELP}")
    return imported("policy", name)


def imported(what: str, name: str) -> Any:
    """The user's object at "module:name"."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the {what} {name!r}: {error}") from error
