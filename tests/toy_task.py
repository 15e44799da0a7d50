"""A task from outside the package: the worked example of docs/architecture.md, as it stands."""

from pathlib import Path

_PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
_CODE = _PAGE.split('title="fever.py"\n')[1].split("```")[0]
exec(compile(_CODE.replace("fever:TASK", "toy_task:TASK"), __file__, "exec"))
