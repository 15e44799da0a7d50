import math

import numpy as np
import pandas as pd
import pytest

from psych_envs.catalog import configure
from psych_envs.evaluation.rollout import trajectories
from psych_envs.stats.repeats import direction, samples
from psych_envs.studies.depression_switch.fit import SIX_WEEK
from psych_envs.studies.protocol import FOLDER, read_protocol


def reproduced(cli, folder, env_id, lines):
    agent = (FOLDER / f"{env_id}-agent.toml").as_posix()
    (folder / "protocol.toml").write_text(f"agent = '{agent}'\nseeds = [0, 1]\n{lines}")
    done = cli("reproduce", folder / "protocol.toml", "--out", folder / "out", "--json")
    assert done.status == 0, done.err
    figures = sorted(path.stem for path in (folder / "out" / "figures").glob("*.svg"))
    return {row["name"]: row for row in done.json()["rows"]}, figures


@pytest.mark.parametrize(
    ("sign", "differences", "agrees"),
    [(+1, [5, 6, 7], True), (-1, [5, 6, 7], False), (+1, [1, 2, 3], False), (-1, [0, 0], False)],
)
def test_a_direction_needs_the_whole_interval_on_its_side(sign, differences, agrees):
    row = direction("x", sign, differences, 10, why="Because.")  # Half-width 4.303 / sqrt(3).
    assert row["agrees"] == agrees != row["note"].endswith("Because.")


def test_samples_leave_out_a_last_short_run():
    assert samples([1, 3, 5, 7, 100], 2).tolist() == [2, 6]
    assert samples([1, 3], 200).tolist() == [2]


@pytest.mark.parametrize("days_per_step", [1, 7])
def test_the_six_week_baseline(days_per_step):
    visits = trajectories(
        SIX_WEEK, configure("DepressionSwitch-v0", days_per_step=days_per_step), 1
    )
    days = (np.flatnonzero(visits["switched"]) - 1) * days_per_step
    assert days.tolist() == [42, 84, 126, 168]


def test_the_launch_files_hold_the_papers_settings():
    _, table = read_protocol("MoodStabilizer-v0")
    assert math.prod(table.agent["bins"].values()) == 5 * 5 * 4 * 4 * 8 * 10 * 8
    _, network = read_protocol("DepressionSwitch-v0")
    epsilon = [network.exploration.epsilon(n, n / 300) for n in (0, 150, 300)]
    assert epsilon == pytest.approx([0.7, math.sqrt(0.7 * 0.01), 0.01], rel=0.01)


def test_mood_stabilizer_end_to_end(cli, tmp_path):
    lines = (
        "patients = 400\nchanges = {episodes = 60}\n"
        'variants = {"side effects doubled" = {environment = {side_effect_weight = 16}}}'
    )
    rows, figures = reproduced(cli, tmp_path, "MoodStabilizer-v0", lines)
    assert figures == ["figure1", "figure2", "figure3"]
    shares = [row["ours"] for name, row in rows.items() if name.startswith(("Poor", "Fair", "In "))]
    assert sum(shares) == pytest.approx(1)
    assert rows["Severe depression minus other patients: time in range"]["ours"] < 0
    assert not rows["Weight of side effects doubled: change in time in range"]["agrees"]
    categories = pd.read_csv(tmp_path / "out" / "tables" / "categories.csv.gz")
    poor = rows["Poor: in range under 30% of the time"]["ours"]
    assert categories["Poor"].mean() == pytest.approx(poor)


def test_depression_switch_end_to_end(cli, tmp_path):
    lines = "patients = 400\nchanges = {episodes = 2, validations = 1, network = {layers = [8]}}"
    rows, figures = reproduced(cli, tmp_path, "DepressionSwitch-v0", lines)
    assert figures == ["figure2", "figure3", "figure4", "figure5"]
    assert rows["Symptom change, random"]["agrees"]
    assert rows["Symptom change, six-week switch"]["agrees"]
    assert not rows["Symptom change, agent"]["agrees"]
    assert rows["Switches, six-week switch"]["ours"] == 4
    assert rows["Switches, random"]["ours"] == pytest.approx(180 * 2 / 3 - 0.8, abs=1.5)
    cohort = pd.read_csv(tmp_path / "out" / "tables" / "cohort_drugs.csv.gz")
    assert cohort["days"].sum() == 1000 * 180
