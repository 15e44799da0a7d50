"""The layers of docs/architecture.md hold, and only an environment's two folders know it."""

import ast
import re
from importlib.util import resolve_name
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
}
ENTRANCES = {"__init__", "__main__"}  # They stand above every layer.
FOLDERS = {folder for folder, _ in ENVIRONMENTS.values()}
TABLES = {
    ("catalog",): "ENVIRONMENTS",
    ("studies", "registry"): "STUDIES",
    ("cli", "pages"): "PAGES",
}
TASKS = [configure(env_id).task for env_id in ENVIRONMENTS]
NAMES = re.compile("|".join([*FOLDERS, *(task.name for task in TASKS)]), re.IGNORECASE)
# A field or parameter whose name could belong to nothing but its task gives the task away too.
PRIVATE = {
    name
    for task in TASKS
    for name in (*task.layout.fields, *vars(task.parameters))
    if "_" in name.strip("_")
}
# What tells one environment from another, when it is set against text written in the source.
IDENTITY = re.compile(
    r"task\.(name|summary|actions)\b|\.location\b|\benv_id\b|\.env\b|spec\.id\b|\['env'\]"
    r"|\brun\.task\b"
)
WORDS = {
    word.lower() for x in ENVIRONMENTS for word in re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])", x)
} - {"dose", "switch"}  # Generic code has these in its own vocabulary.
SEARCHES = {
    "startswith",
    "endswith",
    "find",
    "index",
    "count",
    "get",
    "match",
    "search",
    "fullmatch",
}


def imported(own, source):
    """Each dotted name that the source imports, reaches through the package, or gives as text."""
    home = ".".join(("psych_envs", *own[:-1]))
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), home)
                yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.Attribute(value=ast.Name(id="psych_envs")):
                yield ast.unparse(node)
            case ast.Constant(value=str(text)) if own != ("catalog",):  # It names entry points.
                yield from re.findall(r"^psych_envs(?:\.\w+)+(?=$|[.:]\w*$)", text)


def layering_faults(own, source):
    for name in imported(own, source):
        package, *other = name.split(".")
        if package == "psych_envs" and other and not other[0].startswith("__"):
            upward = other[0] != own[0] and DEPTH.get(other[0], -1) <= DEPTH[own[0]]
            foreign = FOLDERS & set(other[1:2]) and own[1:2] != tuple(other[1:2])
            if upward or foreign:
                yield name


def compared(node):
    """The expressions that a node sets against each other."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Match():
            return [node.subject, *(case.pattern for case in node.cases)]
        case ast.Call(func=ast.Attribute(attr=method)) if method in SEARCHES:
            return [node.func.value, *node.args]
    return []


def asks_which(node):
    """Whether a node sets an environment's identity against words, however they are spelled."""
    sides = compared(node)
    others = [side for side in sides if not IDENTITY.search(ast.unparse(side))]
    texts = [x.value for side in others for x in ast.walk(side) if isinstance(x, ast.Constant)]
    words = [text for text in texts if isinstance(text, str) and text != "psych_envs."]
    return len(others) < len(sides) and any(re.search("[A-Za-z]", word) for word in words)


def mentions(source, table=None):
    """Each thing outside `table` that tells of one environment. Sentences, such as help, may."""
    for statement in ast.parse(source).body:
        if table and re.match(rf"{table}\b", ast.unparse(statement)):
            continue
        for node in ast.walk(statement):
            if asks_which(node):
                yield ast.unparse(node)
            for key in ("value", "attr", "id", "arg", "name", "module"):
                if isinstance(word := getattr(node, key, None), str) and " " not in word:
                    part = len(word) > 3 and any(t.name.startswith(word) for t in TASKS)
                    if NAMES.search(word) or part or word in PRIVATE or word.lower() in WORDS:
                        yield word


def test_imports_run_down_the_table_and_environments_keep_to_themselves():
    layered = {own: text for own, text in SOURCES.items() if own[0] not in ENTRANCES}
    assert {own[0] for own in layered} == set(DEPTH)
    assert [(own, x) for own, text in layered.items() for x in layering_faults(own, text)] == []


def test_generic_code_names_no_environment():
    generic = {own: text for own, text in SOURCES.items() if not FOLDERS & set(own[1:2])}
    found = [(own, x) for own, text in generic.items() for x in mentions(text, TABLES.get(own))]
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
        "if env_id == 'LithiumTDM-v0': pass",
        "if env_id.startswith('Esc'): pass",
        "if env_id[:3] == 'Lit': pass",
        "if 'PKPD' in name: pass",
        "if 'lithium' in name.lower(): pass",
        "if task.name.endswith('Switch'): pass",
        "if re.match('^Dep', header['env']): pass",
        "if 'Keep the dose' in task.actions: pass",
        "from psych_envs.envs.circadian import TASK",
    ],
)
def test_the_check_on_names_can_fail(code):
    assert list(mentions(code))


@pytest.mark.parametrize(("own", "table"), TABLES.items())
def test_only_the_table_in_a_table_s_file_may_name_an_environment(own, table):
    branch = "\ndef f(name):\n return name == 'LithiumTDM-v0'"
    assert list(mentions(SOURCES[own] + branch, table)) == ["LithiumTDM-v0"]


@pytest.mark.parametrize(
    ("own", "code"),
    [
        (("core", "task"), "from psych_envs.engine import batch"),
        (("offline", "tidy"), "def f():\n import psych_envs.explain.local"),
        (("records", "flags"), "from psych_envs.envs.lithium_tdm import safety"),
        (("envs", "circadian", "state"), "from psych_envs.envs import lithium_tdm"),
        (("stats", "trials"), "from psych_envs import evaluate"),
        (("stats", "trials"), "import psych_envs\npsych_envs.evaluate"),
        (("core", "task"), "from ..engine import batch"),
        (("envs", "circadian", "state"), "from ..lithium_tdm import state"),
        (("core", "task"), "importlib.import_module('psych_envs.cli.main')"),
        (("engine", "batch"), "pkgutil.resolve_name('psych_envs.stats.intervals:Z')"),
    ],
)
def test_the_check_on_layers_can_fail(own, code):
    assert list(layering_faults(own, code))


def test_no_source_evaluates_text_or_writes_into_an_engines_state():
    for own, text in SOURCES.items():
        assert not re.search(r"(?<![.\w])(eval|exec)\(", text), own
        assert own[0] == "engine" or not re.search(r"\.state\[.*\] [-+*]?= ", text), own


def test_no_test_module_imports_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^ *(from|import) .*\btest_", path.read_text("utf-8"), re.M), path
