"""Write a small sample of every stored format, with the numbers that each gives.

python tests/stored/make.py NAME    (at a release; writes tests/stored/NAME.zip)

An archive is never written again: test_stored.py opens each one with every later commit.
"""

import contextlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import psych_envs
from psych_envs.agents.launch import EXPERIMENTS, tuned_launch
from psych_envs.agents.training import run_launch
from psych_envs.cli.main import run

MOOD = "MoodStabilizer-v0"
SMALL = {"steps": 16_000, "n_envs": 128, "validations": 4, "validation_patients": 20}
NARROW = {"layers": [8, 8]}
RUNS = {
    "q": ("EscitalopramDose-v0", "q", {}),
    "dqn": ("DepressionSwitchHistory-v0", "dqn", {"network": NARROW}),
    "ddqn": (MOOD, "ddqn", {"network": NARROW | {"kind": "attention"}}),
    "ppo": ("LithiumTDM-v0", "ppo", {"network": NARROW}),
    "ppo-pkpd": ("EscitalopramPKPDHarsh-v0", "ppo", {"network": NARROW}),
    "ppo-box": ("CircadianHeterogeneous-v0", "ppo", {"network": NARROW | {"kind": "layernorm"}}),
}
DATASETS = {
    "mood.npz": MOOD,
    "lithium.csv": "LithiumTDMMild-v0",
    "circadian.parquet": "CircadianHeterogeneous-v0",
    "minari/dose-v0": "EscitalopramDose-v0",
}
PAPERS = {MOOD: 30, "DepressionSwitch-v0": 3, "EscitalopramDose-v0": 30, "Circadian-v0": 40}
PLAN = f"""envs = ["{MOOD}", "MoodStabilizerHistory-v0"]
seeds = [0, 1]
patients = 20
levels = ["Mild"]
workers = 1

[[agents]]
name = "PPO"
algo = "ppo"
settings = {{ steps = 4000, n_envs = 128, validations = 2, network.layers = [8] }}

[[agents]]
name = "A2C"
sb3 = "stable_baselines3:A2C"
steps = 160
settings.policy_kwargs.net_arch = [8]
"""


def command(*arguments):
    assert run([str(argument) for argument in arguments]) == 0


def stop_halfway(share):
    if share > 0.5:
        raise KeyboardInterrupt


def write_runs():
    numbers = {}
    for name, (env_id, algo, settings) in RUNS.items():
        policy = psych_envs.train(env_id, algo, out=f"runs/{name}", **SMALL | settings)
        policy.observation_space.seed(0)
        obs = np.array([policy.observation_space.sample() for _ in range(8)])
        numbers[name] = {
            "env": env_id,
            "observations": obs.tolist(),
            "actions": policy.predict(obs)[0].tolist(),
            "returns": psych_envs.evaluate(policy, env_id, 8).returns.tolist(),
        }
        if name in ("q", "ddqn", "ppo"):
            launch = tuned_launch(env_id, algo).but(**SMALL | settings)
            with contextlib.suppress(KeyboardInterrupt):
                run_launch(launch, Path("checkpoints", name), on_progress=stop_halfway)
    return numbers


def write_datasets():
    numbers = {}
    for name, env_id in DATASETS.items():
        path = f"datasets/{name}"
        psych_envs.write_dataset("guideline", env_id, path, episodes=3, exploration=0.3)
        arrays = psych_envs.read_dataset(path).arrays
        numbers[name] = {key: values.tolist() for key, values in arrays.items()}
    cohort = ("DepressionSwitch-v0", "--policy", "clinician", "--episodes", 1)
    command("dataset", *cohort, "--out", "datasets/cohort.csv")
    with contextlib.suppress(KeyboardInterrupt):
        psych_envs.write_dataset("guideline", MOOD, "datasets/cut.npz", 3, on_progress=stop_halfway)
    return numbers


def write_results():
    Path("plan.toml").write_text(PLAN)
    command("benchmark", "plan.toml", "--out", "results/leaderboard")
    command("demo", "--out", "results/demo")
    command("explain", "runs/ddqn", "--out", "results/explanation")
    command("validate", "LithiumTDM-v0", "--patients", 300, "--out", "results/validation")
    for env_id, episodes in PAPERS.items():
        shutil.copy(EXPERIMENTS / "papers" / f"{env_id}-agent.toml", "agent.toml")
        variants = (EXPERIMENTS / "papers" / f"{env_id}.toml").read_text().partition("[variants]")
        Path("protocol.toml").write_text(
            'agent = "agent.toml"\nseeds = [0, 1]\npatients = 200\nvariant_seeds = 1\n'
            f"changes = {{ episodes = {episodes}, validations = 2 }}\n"
            + "".join(variants[1:]).partition("[quick]")[0]
        )
        command("reproduce", "protocol.toml", "--out", f"results/{env_id}")
    for name in ("agent.toml", "protocol.toml"):
        Path(name).unlink()
    return {folder.name: figures_on(folder / "report.html") for folder in Path("results").iterdir()}


def figures_on(page):
    """The numbers in a page's tables."""
    cells = " ".join(re.findall(r"<td[^>]*>(.*?)</td>", page.read_text("utf-8"), re.DOTALL))
    return sorted(set(re.findall(r"-?\d+\.\d+", cells)))


def prune():
    """Leave out TensorBoard's own logs, what is drawn from the results, and runs seen elsewhere."""
    for path in [*Path().rglob("events.out.*"), *Path().rglob("report.html")]:
        path.unlink()
    for folder in Path("results").iterdir():
        shutil.rmtree(folder / "figures")
        for name in ("runs", "jobs") if folder.name != "leaderboard" else ():
            shutil.rmtree(folder / name, ignore_errors=True)


def main(name):
    archive = Path(__file__).resolve().with_name(name)
    assert not archive.with_suffix(".zip").exists(), "a release's samples are never rewritten"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        numbers = {"runs": write_runs(), "datasets": write_datasets(), "pages": write_results()}
        prune()
        Path("numbers.json").write_text(json.dumps(numbers))
        shutil.make_archive(str(archive), "zip")


if __name__ == "__main__":
    main(sys.argv[1])
