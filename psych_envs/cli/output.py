"""Results go to stdout, as text or as one JSON document; progress goes to stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from psych_envs.core.text import Table


def show(as_json: bool, document: Any, blocks: Iterable[str | Table]) -> None:
    """Print `document` as JSON, or else the lines and tables of `blocks`."""
    from psych_envs.core.files import to_json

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


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Stray prints go to stderr meanwhile."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False)
    task = bar.add_task(escape(label), total=1)
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as shown:

        def update(share: float) -> None:
            if not bar.live.is_started:  # Not before, so that a refusal stays one line.
                shown.enter_context(bar)
            bar.update(task, completed=share)

        yield update
        update(1)
