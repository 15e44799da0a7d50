"""Running a paper's protocol into a results folder.

A paper is the module here that is named like its environment's folder. It has a function
`reproduce(study) -> Findings`, and its page is `psych_envs.report.pages.paper_<folder>`.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from psych_envs.core.files import refuse_to_overwrite
from psych_envs.evaluation.summary import is_share, outcome_label
from psych_envs.papers.agreement import RULE
from psych_envs.papers.discovery import module_for
from psych_envs.papers.protocol import read_protocol
from psych_envs.papers.study import Findings, Study, training_tables
from psych_envs.report.page import publish
from psych_envs.report.results import Results


def reproduce(
    target: str,
    out: str | os.PathLike[str],
    quick: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Run a paper's agent and protocol, and write its table, figures and `report.html`.

    Args:
        target: An environment's id, or a protocol's TOML file.
        out: A folder that does not exist yet, or is empty.
        quick: Fewer seeds and less training: shows that all works, but is no reproduction.
        on_progress: Told the share of training that is done.

    Returns:
        What `psych-envs reproduce --json` prints.
    """
    folder = Path(out)
    protocol, launch = read_protocol(target, quick)
    study = Study(protocol, launch, folder, on_progress)
    paper = module_for(study.config, "", "paper to reproduce")
    refuse_to_overwrite(folder)

    findings: Findings = paper.reproduce(study)
    measures = {"return": {"label": "Return", "share": False}} | {
        name: {"label": outcome_label(outcome), "share": is_share(outcome)}
        for name, outcome in study.config.task.outcomes.items()
    }
    data = {
        "env": launch.env,
        "quick": quick,
        "seeds": protocol.seeds,
        "patients": protocol.patients,
        "agent": launch.model_dump(exclude={"seed"}),
        "rule": RULE,
        "rows": findings.rows,
        "measures": measures,
        "policies": study.policies(findings.baselines),
    } | findings.data
    tables = training_tables(study.agents) | findings.tables
    kind = f"paper_{paper.__name__.rpartition('.')[2]}"
    return data | {"report": publish(folder, Results(kind, data, tables))}
