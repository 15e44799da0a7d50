"""Datasets hold what a plain env would give, in every format, and survive interruption."""

import contextlib
import errno
import json
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import minari
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

import psych_envs
from psych_envs import InputError
from psych_envs.catalog import ENVIRONMENTS
from psych_envs.offline import episodes, formats
from psych_envs.offline.datasets import read_dataset, write_cohort, write_dataset

MOOD = "MoodStabilizer-v0"
NAMES = ["d.npz", "d.parquet", "d.csv", "d-v0"]
every_format = pytest.mark.parametrize("name", NAMES)


@pytest.fixture
def small_chunks(monkeypatch):
    """Ten patients of MoodStabilizer to a chunk."""
    monkeypatch.setattr(episodes, "CHUNK_ROWS", 80)


@pytest.fixture(autouse=True)
def _few_reference_patients(monkeypatch):
    monkeypatch.setattr("psych_envs.offline.minari_format.REFERENCE_PATIENTS", 20)


def assert_same(arrays, expected, whole_info=True):
    names = {name for name in expected if whole_info or not name.startswith("info_")}
    assert names <= arrays.keys() <= expected.keys()
    for name, values in arrays.items():
        assert values.dtype == expected[name].dtype, name
        assert np.array_equal(values, expected[name]), name


def visible(folder):
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")]


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        *((env_id, {}) for env_id in ENVIRONMENTS),
        ("MoodStabilizerHistoryHarsh-v0", {"dropout_rate": 0.2, "split": "validation"}),
        (MOOD, {"cohort": 3}),
    ],
)
def test_every_row_is_what_a_single_env_gives(tmp_path, small_chunks, env_id, settings):
    write_dataset("guideline", env_id, tmp_path / "d.npz", 13, exploration=0.5, **settings)
    data, env, ended = dict(np.load(tmp_path / "d.npz")), gym.make(env_id, **settings), True
    for row, action in enumerate(data["actions"]):
        assert (data["steps"][row] == 0) == ended
        if ended:
            obs, _ = env.reset(seed=int(data["seeds"][row]))
        assert np.array_equal(data["observations"][row], obs)
        assert env.action_space.contains(action)
        obs, *result, info = env.step(action)
        assert result == [data[name][row] for name in ("rewards", "terminals", "timeouts")]
        assert np.array_equal(data["next_observations"][row], obs)
        assert all(data[f"info_{key}"][row] == np.float32(value) for key, value in info.items())
        ended = any(result[1:])
    assert ended
    assert not (data["terminals"] & data["timeouts"]).any()
    assert data["episodes"][data["steps"] == 0].tolist() == list(range(13))


@pytest.mark.parametrize("name", NAMES[1:])
@pytest.mark.parametrize("env_id", ["MoodStabilizerMild-v0", "Circadian-v0"])
def test_the_formats_hold_the_same_numbers(tmp_path, small_chunks, monkeypatch, env_id, name):
    monkeypatch.setattr(
        "psych_envs.offline.minari_format.baseline_columns", lambda *_: {"return": np.ones(1)}
    )
    for each in (name, "d.npz"):
        write_dataset("guideline", env_id, tmp_path / each, 25, dropout_rate=0.1)
    found, expected = read_dataset(tmp_path / name), read_dataset(tmp_path / "d.npz")
    assert found.header == expected.header
    assert_same(found.arrays, expected.arrays, whole_info=name != "d-v0")


def test_the_seed_alone_decides_the_data(tmp_path, monkeypatch):
    def rewards(name, count, seed):
        write_dataset("guideline", MOOD, tmp_path / name, count, seed, exploration=0.5)
        return np.load(tmp_path / name)["rewards"]

    first = rewards("a.npz", 40, 0)
    assert not np.array_equal(first, rewards("b.npz", 40, 1))
    monkeypatch.setattr(episodes, "CHUNK_ROWS", 56)
    assert np.array_equal(first[: 25 * 8], rewards("c.npz", 25, 0))


def test_without_exploration_the_returns_are_those_of_evaluate(tmp_path):
    write_dataset("guideline", MOOD, tmp_path / "d.csv", 50, 3, exploration=0)
    table = pd.read_csv(tmp_path / "d.csv")
    expected = psych_envs.evaluate("guideline", MOOD, 50, 3, split="train").returns
    assert np.allclose(table.groupby("episode")["reward"].sum(), expected)
    assert (table[["action_probability", "format_version"]] == 1).all(axis=None)
    assert not table.isna().any(axis=None)


def test_a_policy_that_alters_its_input_cannot_spoil_the_record(tmp_path):
    def careless(obs):
        obs *= 0
        return 3

    write_dataset(careless, MOOD, tmp_path / "d.npz", 5)
    assert np.load(tmp_path / "d.npz")["observations"][:, 5].all()


@pytest.mark.parametrize(
    "settings", [{}, {"cohort": [{"depression": 0.9}, {}], "split": "validation", "horizon": 5}]
)
def test_minari_loads_recovers_and_replays(tmp_path, monkeypatch, small_chunks, settings):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_dataset("guideline", MOOD, "mood-v0", 25, **settings)
    assert list(minari.list_local_datasets()) == ["mood-v0"]
    dataset = minari.load_dataset("mood-v0")
    env = dataset.recover_environment()
    seeds = [entry["seed"] for entry in dataset.storage.get_episode_metadata(range(25))]
    assert max(seeds) > 2**63
    for episode, seed in zip(dataset, seeds, strict=True):
        first, _ = env.reset(seed=seed)
        obs, rewards, terminated, _, _ = zip(*map(env.step, episode.actions), strict=True)
        assert np.array_equal(episode.observations, [first, *obs])
        assert np.array_equal(episode.rewards, rewards)
        assert np.array_equal(episode.terminations, terminated)
        assert len(episode.infos["action_probability"]) == len(episode.observations)
    assert dataset.total_steps == 25 * settings.get("horizon", 8)
    assert dataset.recover_environment(eval_env=True).unwrapped.config.split == "test"


def test_minari_s_normalised_score_is_our_score(tmp_path):
    write_dataset("random", MOOD, tmp_path / "mood-v0", 2)
    dataset = minari.MinariDataset(tmp_path / "mood-v0" / "data")
    result = psych_envs.evaluate("guideline", MOOD, 20)
    score = minari.get_normalized_score(dataset, result.returns).mean()
    assert score == pytest.approx(result["score"]["mean"])


def stop_after(calls):
    shares = []

    def on_progress(share):
        shares.append(share)
        if len(shares) == calls:
            raise KeyboardInterrupt

    return on_progress


@every_format
@pytest.mark.parametrize("calls", [2, 5], ids=["collecting", "joining"])
def test_ctrl_c_leaves_nothing_visible_and_resume_finishes(tmp_path, small_chunks, name, calls):
    out = tmp_path / "cut" / name
    with pytest.raises(KeyboardInterrupt):
        write_dataset("guideline", MOOD, out, 35, on_progress=stop_after(calls))
    assert visible(out.parent) == []
    with pytest.raises(InputError, match="--resume"):
        write_dataset("guideline", MOOD, out, 35)
    shares = []
    write_dataset("guideline", MOOD, out, 35, resume=True, on_progress=shares.append)
    write_dataset("guideline", MOOD, tmp_path / name, 35, on_progress=(afresh := []).append)
    assert shares == afresh[min(calls, 4) :]
    assert_same(read_dataset(out).arrays, read_dataset(tmp_path / name).arrays)
    assert len(visible(out.parent)) == len(list(out.parent.iterdir()))


@pytest.mark.parametrize("name", ["d.npz", "d.csv", "d.parquet", "d-v0"])
@pytest.mark.parametrize("change", [1e-9, 1e-2])
def test_resume_allows_for_rounding_and_for_no_more(tmp_path, small_chunks, name, change):
    def stop(share):
        raise KeyboardInterrupt

    out, env = tmp_path / name, "Circadian-v0"
    with pytest.raises(KeyboardInterrupt):
        write_dataset(lambda obs: np.full(4, 0.1), env, out, 12, on_progress=stop)
    refused = pytest.raises(InputError, match="no longer acts")
    with refused if change > 1e-6 else contextlib.nullcontext():
        write_dataset(lambda obs: np.full(4, 0.1 + 10 * change), env, out, 12, resume=True)
        assert len(read_dataset(out).arrays["rewards"]) == 12 * 30


def test_resume_after_a_kill(tmp_path, small_chunks):
    script = f"""
import os
from psych_envs.offline import datasets, episodes
episodes.CHUNK_ROWS = 80
def die(share):
    if share > 0.7:
        os._exit(9)  # As abrupt as SIGKILL, which Windows lacks.
datasets.write_dataset("guideline", "{MOOD}", "d.npz", 35, on_progress=die)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert visible(tmp_path) == []
    write_dataset("guideline", MOOD, tmp_path / "d.npz", 35, resume=True)
    write_dataset("guideline", MOOD, tmp_path / "e.npz", 35)
    assert (tmp_path / "d.npz").read_bytes() == (tmp_path / "e.npz").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_full_disk_gives_one_line_and_can_be_resumed(cli, tmp_path, small_chunks, monkeypatch):
    def stage(self, content, part, real=formats.Csv.stage):
        real(self, content.head(3) if part.stem == "2" else content, part)
        if part.stem == "2":
            raise OSError(errno.ENOSPC, "No space left on device")

    line = ["dataset", MOOD, "--policy=random", "--episodes=35", "--out", tmp_path / "d.csv"]
    with monkeypatch.context() as patch:
        patch.setattr(formats.Csv, "stage", stage)
        failed = cli(*line)
    assert failed.status == 1
    assert "No space left" in failed.err.splitlines()[-1]
    assert visible(tmp_path) == []
    assert cli(*line, "--resume", "--json").json()["rows"] == 35 * 8
    assert len(pd.read_csv(tmp_path / "d.csv")) == 35 * 8


def test_minari_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("psych_envs.offline.minari_format.SPARE_BYTES", 2**62)
        with pytest.raises(OSError, match="No space left"):
            write_dataset("random", MOOD, tmp_path / "d-v0", 3)
    assert visible(tmp_path) == []
    write_dataset("random", MOOD, tmp_path / "d-v0", 3, resume=True)
    assert len(read_dataset(tmp_path / "d-v0").arrays["rewards"]) == 24


def test_resume_refuses_another_recipe_or_a_changed_policy(tmp_path, small_chunks):
    out = tmp_path / "d.npz"
    with pytest.raises(KeyboardInterrupt):
        write_dataset(lambda obs: 2, MOOD, out, 35, on_progress=stop_after(2))
    with pytest.raises(InputError, match="seed 0, not 1"):
        write_dataset(lambda obs: 2, MOOD, out, 35, 1, resume=True)
    with pytest.raises(InputError, match="no longer acts"):
        write_dataset(lambda obs: 3, MOOD, out, 35, resume=True)
    assert write_dataset(lambda obs: 2, MOOD, out, 35, resume=True)["rows"] == 280


@pytest.mark.parametrize("existing", [*NAMES, "d.csv.json"])
@pytest.mark.parametrize("resume", [False, True])
def test_nothing_is_overwritten(tmp_path, existing, resume):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_dataset("random", MOOD, tmp_path / existing.removesuffix(".json"), 2, resume=resume)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@every_format
def test_an_empty_folder_in_the_way_is_replaced(tmp_path, name):
    (tmp_path / name).mkdir()
    write_dataset("random", MOOD, tmp_path / name, 2)
    assert len(read_dataset(tmp_path / name).arrays["rewards"]) == 16


@pytest.mark.parametrize("name", ["d.npz", "d.parquet"])
def test_memory_does_not_grow_with_the_dataset(tmp_path, monkeypatch, name):
    monkeypatch.setattr(episodes, "CHUNK_ROWS", 8000)
    peaks = []
    for index, count in enumerate((10, 2000, 20_000)):  # The first loads what is needed.
        tracemalloc.start()
        write_dataset("guideline", MOOD, tmp_path / str(index) / name, count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--episodes=0"], "episodes"),
        (["--episodes=1000000000000"], "episodes"),
        (["--episodes=5000000", "--set=horizon=1000"], "200,000"),
        (["--episodes=2000000", "--out=d-v0"], "Minari"),
        (["--seed=-1"], "seed"),
        (["--exploration=1.5"], "exploration"),
        (["--exploration=nan"], "exploration"),
        (["--confounding=1", "--exploration=0"], "exploration must be above 0"),
        (["--confounding=1", "--trait=optimal_dose"], "optimal_dose_mg"),
        (["--confounding=1", "--trait=anxiety"], "is observed"),
        (["--confounding=1", "--set=optimal_dose_sd_mg=0"], "same optimal_dose_mg"),
        (["--trait=optimal_dose_mg"], "no effect"),
        (["--set=seed=3"], "seed"),
        (["--out=d.xlsx"], ".parquet"),
        (["--policy=math:fsum"], "whole number"),
        (["--policy=clinician", "--exploration=0.2"], "does not apply"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, tmp_path, monkeypatch, arguments, named):
    monkeypatch.chdir(tmp_path)
    result = cli("dataset", MOOD, "--policy=guideline", "--out=d.npz", *arguments)
    assert result.status == 2
    assert named in result.err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(InputError, match="pip install"):
        write_dataset("random", MOOD, tmp_path / "d-v0", 2)


@every_format
def test_a_truncated_file_is_refused(tmp_path, name):
    write_dataset("random", MOOD, tmp_path / name, 10)
    file = tmp_path / name / "data" / "main_data.hdf5" if name == "d-v0" else tmp_path / name
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read_dataset(tmp_path / name)


@every_format
def test_a_newer_format_is_refused(tmp_path, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr("psych_envs.offline.datasets.VERSION", 2)
        write_dataset("random", MOOD, tmp_path / name, 2)
    with pytest.raises(InputError, match="newer than this release"):
        read_dataset(tmp_path / name)


def test_other_people_s_files_are_refused(tmp_path):
    np.savez(tmp_path / "d.npz", rewards=np.ones(3))
    np.savez(tmp_path / "pickled.npz", psych_envs=np.array({"format": "dataset"}))
    pd.DataFrame({"reward": [1]}).to_parquet(tmp_path / "d.parquet")
    pd.DataFrame({"reward": [1]}).to_csv(tmp_path / "d.csv")
    for name, cause in {
        "d.npz": "not a psych_envs dataset",
        "d.parquet": "not a psych_envs dataset",
        "pickled.npz": "allow_pickle",
        "d.csv": "d.csv.json is missing",
        "absent.npz": "no dataset",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_dataset(tmp_path / name)


def test_a_header_cannot_import_a_module(tmp_path):
    header = write_dataset("random", MOOD, tmp_path / "d.csv", 2)
    for change in ({"env": f"this:{MOOD}"}, {"settings": {"task": "this:s"}}):
        (tmp_path / "d.csv.json").write_text(json.dumps(header | change))
        with pytest.raises(InputError, match="module"):
            read_dataset(tmp_path / "d.csv").config  # noqa: B018


@pytest.mark.parametrize("name", ["c.csv", "c.parquet"])
def test_a_cohort_table_resumes(tmp_path, name):
    def tables(config, patients, seed):
        for patient in range(patients):
            yield pd.DataFrame({"patient": patient, "drug": ["a, b", "c"]})

    with pytest.raises(KeyboardInterrupt):
        write_cohort(tables, MOOD, tmp_path / name, 3, on_progress=stop_after(2))
    write_cohort(tables, MOOD, tmp_path / name, 3, resume=True)
    table = (pd.read_csv if name == "c.csv" else pd.read_parquet)(tmp_path / name)
    assert table.to_dict("list") == {
        "patient": [0, 0, 1, 1, 2, 2],
        "drug": ["a, b", "c"] * 3,
        "format_version": [1] * 6,
    }


def test_the_clinician_writes_the_depression_cohort(cli, tmp_path):
    line = ["dataset", "DepressionSwitch-v0", "--policy=clinician", "--episodes=7", "--json"]
    result = cli(*line, "--out", tmp_path / "c.parquet").json()
    table = pyarrow.parquet.read_table(tmp_path / "c.parquet").to_pandas()
    assert len(table) == result["rows"]
    assert table.iloc[:, 0].nunique() == 7
    assert ".csv or .parquet" in cli(*line, "--out", tmp_path / "c.npz").err
