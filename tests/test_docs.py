"""The docs' examples run, their tables are current and their links lead somewhere."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from psych_envs.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w+)(?: title=\"(\S+)\")?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    return [block for block in FENCE.findall(page.read_text("utf-8")) if block[0] in languages]


def pages(condition):
    chosen = [page for page in PAGES if condition(page)]
    return pytest.mark.parametrize("page", chosen, ids=[page.name for page in chosen])


@pages(lambda page: blocks(page, "python", "bash"))
def test_examples_run(page, tmp_path):
    """A block with a title is saved under that name; the others run in order in one process."""
    if os.name == "nt" and blocks(page, "bash"):
        pytest.skip("its commands are for bash")
    script = ["import subprocess"]
    for language, title, code in blocks(page, "python", "bash", "toml", "csv"):
        if title:
            script.append(f"open({title!r}, 'w', encoding='utf-8').write({code!r})")
        elif language == "bash":
            script.append(f"subprocess.run(['bash', '-euc', {code!r}], check=True)")
        elif language == "python":
            script.append(code)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MINARI_DATASETS_PATH": str(tmp_path / "minari")}
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(script)],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pages(lambda page: any("psych-envs " in code for *_, code in blocks(page, "sh")))
def test_slow_commands_at_least_parse(page):
    commands = typer.main.get_command(build_app()).commands
    for *_, code in blocks(page, "sh"):
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("psych-envs "):
                _, name, *arguments = shlex.split(line, comments=True)
                assert commands[name].make_context(name, arguments).params


@pages(lambda page: "<!-- table:" in page.read_text("utf-8"))
def test_generated_tables_are_current(page):
    filled = runpy.run_path(str(ROOT / "docs" / "tables.py"))["filled"]
    assert filled(text := page.read_text("utf-8")) == text, "run python docs/tables.py"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(
            r"\]\((?!https?:)([^)#]+)", FENCE.sub("", page.read_text("utf-8"))
        ):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
