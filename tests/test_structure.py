"""The layers of docs/architecture.md hold, and only an environment's two folders know it."""

import ast
import re
from pathlib import Path

import pytest

from psych_envs.catalog import ENVIRONMENTS, configure

ROOT = Path(__file__).parents[1]
ROWS = re.findall(r"^\| (`.+?`) \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
DEPTH = {name: depth for depth, row in enumerate(ROWS) for name in re.findall(r"`(\w+)`", row)}
SOURCES = {
    path.relative_to(ROOT).with_suffix("").parts[folder == "psych_envs" :]: path.read_text("utf-8")
    for folder in ("psych_envs", "agents", "experiments")
    for path in (ROOT / folder).rglob("*.py")
    if path.parent.name != "psych_envs" or not path.name.startswith("__")
}
FOLDERS = {folder for folder, _ in ENVIRONMENTS.values()}
TABLES = [("catalog",), ("studies", "registry"), ("cli", "pages")]
TASKS = [configure(env_id).task for env_id in ENVIRONMENTS]
NAMES = re.compile("|".join([*FOLDERS, *(task.name for task in TASKS)]), re.IGNORECASE)
# A field or parameter whose name could belong to nothing but its task gives the task away too.
PRIVATE = {
    name
    for task in TASKS
    for name in (*task.layout.fields, *vars(task.parameters))
    if "_" in name.strip("_")
}


def layering_faults(own, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *other in ((prefix + alias.name).split(".") for alias in node.names):
                if package != "psych_envs" or other in ([], ["__version__"]):
                    continue
                upward = other[0] != own[0] and DEPTH.get(other[0], -1) <= DEPTH[own[0]]
                foreign = FOLDERS & set(other[1:2]) and own[1:2] != tuple(other[1:2])
                if upward or foreign:
                    yield ".".join(other)


def mentions(source):
    """Each name or string that tells of one environment. Sentences, such as help, may."""
    for node in ast.walk(ast.parse(source)):
        for word in (getattr(node, key, None) for key in ("value", "attr", "id", "arg")):
            if isinstance(word, str) and " " not in word:
                part = len(word) > 3 and any(t.name.startswith(word) for t in TASKS)
                if NAMES.search(word) or part or word in PRIVATE:
                    yield word


def test_imports_run_down_the_table_and_environments_keep_to_themselves():
    assert {own[0] for own in SOURCES} == set(DEPTH)
    assert [(own, x) for own, text in SOURCES.items() for x in layering_faults(own, text)] == []


def test_generic_code_names_no_environment():
    generic = {own: text for own, text in SOURCES.items() if not FOLDERS & set(own[1:2])}
    found = [(own, x) for own, text in generic.items() if own not in TABLES for x in mentions(text)]
    assert found == []


def test_an_environment_lives_in_two_folders():
    homes = {own[:2] for own in SOURCES if NAMES.search("/".join(own))}
    assert homes == {(top, folder) for top in ("envs", "studies") for folder in FOLDERS}


@pytest.mark.parametrize(
    "code",
    [
        "if task.name == 'LithiumTDM': pass",
        "if task.name.startswith('Lithium'): pass",
        "x = 2 if 'circadian' in config.location.lower() else 1",
        "scale = {'MoodStabilizer': 2}.get(task.name, 1)",
        "match task.name:\n case 'DepressionSwitch': pass",
        "if 'level_mmol_l' in task.info: pass",
        "x = config.parameters.days_per_step",
    ],
)
def test_the_check_on_names_can_fail(code):
    assert list(mentions(code))


@pytest.mark.parametrize(
    ("own", "code"),
    [
        (("core", "task"), "from psych_envs.engine import batch"),
        (("offline", "tidy"), "def f():\n import psych_envs.explain.local"),
        (("records", "flags"), "from psych_envs.envs.lithium_tdm import safety"),
        (("envs", "circadian", "state"), "from psych_envs.envs import lithium_tdm"),
        (("stats", "trials"), "from psych_envs import evaluate"),
    ],
)
def test_the_check_on_layers_can_fail(own, code):
    assert list(layering_faults(own, code))


def test_no_source_evaluates_text_or_writes_into_an_engines_state():
    for own, text in SOURCES.items():
        assert not re.search(r"(?<![.\w])(eval|exec)\(", text), own
        assert own[0] == "engine" or not re.search(r"\.state\[.*\] [-+*]?= ", text), own
