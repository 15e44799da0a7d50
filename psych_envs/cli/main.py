"""The entry point. Command modules import heavy packages only when run, to keep help quick."""

import gc
import importlib
import io
import itertools
import sys
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperGroup

from psych_envs import __version__
from psych_envs.cli.options import importable_from_here
from psych_envs.cli.status import STATUS
from psych_envs.core.errors import InputError

COMMANDS = {
    "Get started": ("demo", "list", "describe"),
    "Train and compare agents": ("train", "evaluate", "benchmark", "report"),
    "Learn from logged data": ("dataset", "ope"),
    "Look at a policy's decisions": ("explain", "recommend"),
    "Check the environments against their sources": ("reproduce", "validate", "calibrate"),
}
"""The modules of `psych_envs.cli.commands`, grouped by what a person wants to do."""


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(9), self.commands[name].help) for name in names])


def build_app() -> typer.Typer:
    """The application with every command."""
    app = typer.Typer(
        help="Reinforcement learning for psychiatric treatment decisions, in simulation. "
        "Research software, not medical advice.",
        cls=_Grouped,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in itertools.chain(*COMMANDS.values()):
        app.command(name)(importlib.import_module(f"psych_envs.cli.commands.{name}").command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    if list(arguments) == ["--version"]:
        print(__version__)
        return 0
    importable_from_here()
    try:
        with STATUS.shown():
            command = typer.main.get_command(build_app())
            status = command.main([*arguments] or ["--help"], "psych-envs", standalone_mode=False)
    except (InputError, NotADirectoryError, FileExistsError) as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(str(error), 1)
    except typer.Abort as abort:
        if isinstance(abort.__cause__, EOFError):  # Typer takes any of these for a closed prompt.
            raise abort.__cause__ from None
        return _fail("interrupted", 130)
    except Exception as error:
        # Typer's usage errors have no public base class.
        if not hasattr(error, "format_message"):
            raise
        return _fail(error.format_message(), 2)
    if status == 130:
        return _fail("interrupted", 130)
    return status if isinstance(status, int) else 0


def _fail(message: str, status: int) -> int:
    print("psych-envs: error:", " ".join(message.split()), file=sys.stderr)
    return status


def main() -> None:
    """The console script."""
    for stream in (sys.stdout, sys.stderr):
        # On Windows a file or pipe would get cp1252, which lacks many symbols and names.
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # Or Python's exit spends a silent second or two collecting torch's objects.
    sys.exit(status)
