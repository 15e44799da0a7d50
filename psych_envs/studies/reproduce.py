"""Running a paper's protocol."""

import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from psych_envs.core.files import refuse_to_overwrite
from psych_envs.evaluation.summary import Measure, measures
from psych_envs.report.results import Results
from psych_envs.stats.repeats import RULE
from psych_envs.studies.documents import Reproduced
from psych_envs.studies.protocol import read_protocol
from psych_envs.studies.registry import part_of
from psych_envs.studies.study import Findings, Study


def reproduce(
    target: str,
    out: str | os.PathLike[str],
    quick: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Run a paper's agent and protocol, keeping the agents' run folders under `out`.

    Args:
        target: An environment's id, or a protocol's TOML file.
        out: A folder that does not exist yet, or is empty.
        quick: Use fewer seeds and less training, to try the protocol out. The results mean little.
        on_progress: Called with the share of training that is done.
    """
    folder = Path(out)
    protocol, launch = read_protocol(target, quick)
    study = Study(protocol, launch, folder, on_progress)
    paper: Callable[[Study], Findings] = part_of(study.config, "paper")
    refuse_to_overwrite(folder)

    findings = paper(study)
    data: Reproduced = {
        "env": launch.env,
        "quick": quick,
        "seeds": protocol.seeds,
        "patients": protocol.patients,
        "agent": launch.model_dump(exclude={"seed"}),
        "rule": RULE,
        "rows": findings.rows,
        "measures": {"return": Measure(label="Return", share=False, harm=False)}
        | measures(study.config.task),
        "policies": study.policies(findings.baselines),
    }
    training = {
        "episodes": pd.concat([agent.episodes for agent in study.agents], ignore_index=True),
        "progress": pd.concat([agent.progress for agent in study.agents], ignore_index=True),
    }
    return Results(findings.kind, {**data, **findings.data}, training | findings.tables)
