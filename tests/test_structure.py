import ast
import tomllib
from pathlib import Path

from psych_envs.catalog import ENVIRONMENTS

ROOT = Path(__file__).parents[1]
LAYERS = [
    ["cli", "__main__"],
    ["benchmark", "papers", "validation"],
    ["agents", "report", "explain", "experiments"],
    ["evaluation", "data", "offline"],
    ["adapters"],
    ["catalog"],
    ["envs"],
    ["core"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
SOURCES = {
    path: path.relative_to(ROOT).with_suffix("").parts[folder == "psych_envs" :]
    for folder in ("psych_envs", "agents", "experiments")
    for path in (ROOT / folder).rglob("*.py")
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1:] for name in names if name[0] == "psych_envs" and name[1:])


def test_imports_run_one_way_and_environments_keep_to_themselves():
    for path, own in SOURCES.items():
        for other in imported(path) if own != ("__init__",) else ():
            assert DEPTH.get(other[0], -1) >= DEPTH[own[0]] or other[0] == "__version__", path
            if other[0] == "envs":
                assert own[0] in ("papers", "validation") or own[:2] == tuple(other[:2]), path


def test_generic_code_names_no_environment():
    names = [env_id.removesuffix("-v0") for env_id in ENVIRONMENTS]
    for path, own in SOURCES.items():
        tests = (n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if hasattr(n, "test"))
        for node in tests if own[0] != "envs" else ():
            assert not any(name in ast.unparse(node.test) for name in names), path


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [".".join(["psych_envs", *own[:-1]]) for own in SOURCES.values() if "__init__" in own]
    assert sorted(listed) == sorted(found)
