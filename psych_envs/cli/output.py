"""Results go to stdout, as text or as one JSON document; progress goes to stderr."""

import contextlib
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from psych_envs.cli.status import STATUS
from psych_envs.core.files import to_json
from psych_envs.core.text import Table


def show(as_json: bool, document: Any, blocks: Iterable[str | Table]) -> None:
    """Print `document` as JSON, or else the lines and tables of `blocks`."""
    if as_json:
        print(to_json(document))
        return
    import rich.table
    from rich import box
    from rich.console import Console

    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    for block in blocks:
        if isinstance(block, str):
            console.print(block, soft_wrap=True)
            continue
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in block.header:
            table.add_column(name, overflow="fold")
        for row in block.rows:
            table.add_row(*row)
        console.print(f"\n{block.title}" if block.title else "", style="bold", soft_wrap=True)
        console.print(table)
        if block.note:
            console.print(block.note, soft_wrap=True)


def quoted(path: object) -> str:
    """`path` as one word of a command that the user will paste into their shell."""
    text = str(path)
    if sys.platform == "win32":
        # cmd.exe knows only double quotes, which no file name there can contain.
        return text if re.fullmatch(r"[\w.:\\/-]+", text) else f'"{text}"'
    return shlex.quote(text)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Stray prints go to stderr meanwhile.

    A terminal gets a bar in place of the status line; a log gets the share in its plain lines.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False)
    task = bar.add_task(escape(label), total=1)
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as shown:

        def update(share: float) -> None:
            STATUS.label = f"{label} {share:.0%}"
            # A full bar stops its clock, so the last of it waits for the end of the block.
            bar.update(task, completed=min(share, 0.99))
            # The bar starts no sooner than this, so that a refusal stays one line.
            if console.is_interactive and not bar.live.is_started:
                shown.enter_context(STATUS.hidden())
                shown.enter_context(bar)

        yield update
        bar.update(task, completed=1)
    STATUS.label = ""
