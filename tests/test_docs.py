"""The docs' examples run, their tables are current and their links lead somewhere."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import psych_envs
from psych_envs import authoring
from psych_envs.catalog import ENVIRONMENTS
from psych_envs.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
TABLES = runpy.run_path(str(ROOT / "docs" / "tables.py"))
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
    text = page.read_text("utf-8")
    assert TABLES["filled"](text) == text, "run python docs/tables.py"
    markers = len(TABLES["BLOCK"].findall(text))
    assert markers == text.count("<!-- table:") == text.count("<!-- end"), "a marker is malformed"


def test_every_stored_result_is_shown_and_names_no_folder(monkeypatch):
    script, read = TABLES["filled"].__globals__, set()
    monkeypatch.setitem(script, "result", lambda name: read.add(name) or TABLES["result"](name))
    for page in PAGES:
        script["filled"](page.read_text("utf-8"))
    stored = list(TABLES["RESULTS"].iterdir())
    assert read == {path.stem for path in stored}
    assert not [path.name for path in stored if re.search(r'"/\w', path.read_text("utf-8"))]


def test_recording_a_result_again_restores_its_file_and_its_page(tmp_path):
    for folder in ("docs", "experiments/results"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    name = "validate-DepressionSwitch-v0"
    stored, page = tmp_path / f"experiments/results/{name}.json", tmp_path / "docs/validation.md"
    stored.unlink()
    page.write_text(page.read_text("utf-8").replace("| NO |", "| yes |"), "utf-8")
    subprocess.run([sys.executable, tmp_path / "docs/record.py", name], check=True)
    again, before = json.loads(stored.read_bytes())["data"]["rows"], TABLES["result"](name)["rows"]
    assert [row["ours"] for row in again] == pytest.approx([row["ours"] for row in before], 1e-3)
    assert page.read_text("utf-8").count("| NO |") == sum(not row["agrees"] for row in before) > 0


def test_each_environment_page_has_its_picture():
    for name in {folder.replace("_", "-") for folder, _ in ENVIRONMENTS.values()}:
        text = (ROOT / f"docs/environments/{name}.md").read_text("utf-8")
        assert f"](../images/{name}.png)" in text


@pytest.mark.parametrize(("page", "module"), [("api", psych_envs), ("api-authoring", authoring)])
def test_the_api_reference_has_every_public_name(page, module):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert set(re.findall(rf"^::: {module.__name__}\.(\w+)$", text, re.M)) == set(module.__all__)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(
            r"\]\((?!https?:)([^)#]+)", FENCE.sub("", page.read_text("utf-8"))
        ):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
