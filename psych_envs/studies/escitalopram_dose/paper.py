"""The escitalopram paper's results: its Double DQN, explanations, case study and ablations."""

import pandas as pd

from psych_envs.core.errors import InputError
from psych_envs.explain.subject import Subject
from psych_envs.studies.escitalopram_dose import case, learning, policy
from psych_envs.studies.study import Findings, Study


def reproduce(study: Study) -> Findings:
    """Compare every number that the paper reports, and gather the data of figures 1 to 5."""
    if study.launch.algo not in ("dqn", "ddqn") or study.launch.network.kind != "attention":
        raise InputError("this paper's figures need dqn or ddqn with the attention network")
    subjects = [Subject(agent.policy) for agent in study.agents]
    action_rows, actions = policy.action_rows(study)
    attention_rows, attention = policy.attention_rows(subjects)
    case_rows, band = case.case_rows(study.config, study.protocol.patients)
    lime_rows, lime = policy.lime_rows(subjects)
    ablation_rows, ablations = policy.ablation_rows(study)
    rows = [*learning.training_rows(study), *learning.baseline_rows(study), *action_rows]
    rows += [*attention_rows, *case_rows, *lime_rows, *ablation_rows]
    courses = {
        "paper": case.published_course(),
        "decrease": case.course(case.ALWAYS_DECREASE, study.config),
        "agent": case.course(study.agents[0].policy, study.config),
    }
    data = {
        "window": learning.WINDOW,
        "published": {**learning.PUBLISHED, "action_shares": policy.ACTION_SHARES},
        "remission_below": study.config.parameters.remission_below,
        "ablations": ablations,
    }
    tables = {"actions": actions, "attention": attention, "decrease_band": band}
    tables["courses"] = pd.concat([table.assign(course=name) for name, table in courses.items()])
    baselines = {"Fixed dose": learning.FIXED_DOSE, "Always Decrease": case.ALWAYS_DECREASE}
    return Findings("paper_escitalopram_dose", rows, baselines, data | lime, tables)
