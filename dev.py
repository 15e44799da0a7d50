"""Set up `.venv` in this checkout if need be, then run the tests or a psych-envs command in it.

python dev.py demo      (or any other psych-envs command)
python dev.py test      (further arguments go to pytest)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts" if os.name == "nt" else "bin") / "python"


def install(target: str) -> None:
    """Install `target` at the tested versions, unless that is done already."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / hashlib.sha256(recipe + target.encode()).hexdigest()[:16]
    if stamp.exists():
        return
    print(f"Installing into {VENV}; the first time takes a few minutes.", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # torch goes first, so that no other package picks a build of several gigabytes for it.
    for what in (["torch==2.13.0"], ["--constraint", "constraints.txt", "--editable", target]):
        if subprocess.call([*pip, *what], cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    """Install, run and return the exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("psych_envs needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install(".[dev]")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *arguments[1:]], cwd=ROOT)
    install(".")
    return subprocess.call([PYTHON, "-m", "psych_envs", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
