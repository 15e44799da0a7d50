"""Time every interface beside its reference: `python tests/benchmarks/speed.py [SECTION ...]`.

Sections: steps, tools, start, scale (all by default). Ours and the reference
take turns, and each figure is the median of the rounds. Run nothing else meanwhile.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import importlib.util
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc

import gymnasium as gym

import psych_envs
from psych_envs.catalog import ENVIRONMENTS
from psych_envs.core.text import Table

MOOD = "MoodStabilizer-v0"


def show(header, rows):
    print(Table("", header, rows).markdown(), end="\n\n", flush=True)


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def race(runners, rounds=9):
    """The median time of each of several functions, run in turn after one warm-up."""
    times = [{name: seconds(run) for name, run in runners.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(row[name] for row in times[1:]) for name in runners}


def single(env_id, steps):
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def batch(envs, size, steps):
    space = getattr(envs, "single_action_space", None) or envs.action_space
    actions = [gym.vector.utils.batch_space(space, size).sample() for _ in range(steps)]
    envs.reset()

    def run():
        for action in actions:
            envs.step(action)

    return run


def steps():
    ids, columns = ["CartPole-v1", *ENVIRONMENTS], {}
    columns["`gym.make`"] = 20_000, race({name: single(name, 20_000) for name in ids})
    for size in (256, 4096):
        runners = {name: batch(gym.make_vec(name, size), size, 400) for name in ids}
        if importlib.util.find_spec("envpool"):
            pool = importlib.import_module("envpool").make_gymnasium("CartPole-v1", num_envs=size)
            runners["EnvPool CartPole-v1"] = batch(pool, size, 400)
        columns[f"`make_vec`, {size:,}"] = 400 * size, race(runners)

    def cell(name, work, times):
        if name not in times:
            return ""
        return f"{work / times[name] / 1e6:.2f} ({times['CartPole-v1'] / times[name]:.2f}x)"

    names = list(columns.values())[-1][1]
    rows = [[name, *(cell(name, *column) for column in columns.values())] for name in names]
    show(["Million steps a second", *columns], rows)


def tools():
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    from psych_envs.agents.tabular import QLearner

    def tabular(env_id, size, transitions):
        envs = gym.make_vec(env_id, size)
        learner = QLearner(envs.single_observation_space, envs.single_action_space)
        return lambda: learner.learn(envs, transitions)

    rows = []
    for env_id in ENVIRONMENTS:
        dummy = DummyVecEnv([lambda name=env_id: gym.make(name)] * 256)
        native = psych_envs.make_sb3_vec(env_id, 256)
        adapter = race({"ours": batch(native, 256, 180), "theirs": batch(dummy, 256, 180)}, 3)
        model, env = PPO("MlpPolicy", gym.make(env_id), seed=0), Monitor(gym.make(env_id))
        episodes = 4000 // native.config.steps
        runners = {
            "ours": lambda m=model, e=env_id: psych_envs.evaluate(m, e, 10_000)["outcomes"],
            "theirs": lambda m=model, e=env, n=episodes: evaluate_policy(m, e, n),
        }
        evaluation = race(runners, 3)
        ratios = [
            adapter["theirs"] / adapter["ours"],
            evaluation["theirs"] / episodes * 10_000 / evaluation["ours"],
        ]
        if not native.config.task.continuous:
            table = race({1: tabular(env_id, 1, 2000), 256: tabular(env_id, 256, 200_000)}, 3)
            ratios.append(100 * table[1] / table[256])
        rows.append([env_id, *(f"{ratio:.0f}x" for ratio in ratios), ""][:4])
    show(["Times faster", "SB3 adapter", "`evaluate`", "Tabular Q"], rows)


def fresh(code, **environment):
    """What a new process prints last."""
    options = {"env": os.environ | environment, "text": True, "stderr": subprocess.DEVNULL}
    return subprocess.check_output([sys.executable, "-c", code], **options).splitlines()[-1]


def timed(setup, code, **environment):
    clock = f"import time; {setup}; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    return float(fresh(clock, **environment))


def command(*arguments, **environment):
    code = f"from psych_envs.cli.main import run; assert run({list(arguments)}) == 0"
    return seconds(lambda: fresh(code, **environment))


def start():
    def median(measure):
        return statistics.median(measure() for _ in range(5))

    rows = [
        ["`import psych_envs`", median(lambda: timed("import gymnasium", "import psych_envs"))],
        ["`psych-envs --help`", median(lambda: command("--help"))],
    ]
    for env_id in ENVIRONMENTS:
        first = f"e = gymnasium.make('{env_id}'); e.reset(); e.step(e.action_space.sample())"
        with tempfile.TemporaryDirectory() as cache:
            imports = "import gymnasium, psych_envs"
            times = [timed(imports, first, NUMBA_CACHE_DIR=cache) for _ in range(2)]
        rows.append([f"First `gym.make` and step, {env_id}", *times])
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": folder, "PSYCH_ENVS_CACHE": folder}
        times = [command("demo", "--out", f"{folder}/{name}", **caches) for name in "ab"]
        rows.append(["`psych-envs demo`", *times])
        rows.append(["`psych-envs report` on the demo", command("report", f"{folder}/a")])
    cells = [[name, *["", *(f"{t:.3f}" for t in times)][-2:]] for name, *times in rows]
    show(["Seconds", "Cold caches", "Warm"], cells)


def scale():
    def stepping(size):
        envs = gym.make_vec(MOOD, size)
        envs.reset(seed=0)
        actions = envs.action_space.sample()
        for _ in range(20):
            envs.step(actions)

    def evaluating(size):
        return psych_envs.evaluate("guideline", MOOD, size)["outcomes"]

    def cell(job, size):
        spent = race({size: lambda: job(size)}, 3)[size]
        tracemalloc.start()
        job(size)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{spent:.2f} s, {peak / 1e6:.0f} MB"

    jobs = {"`make_vec`, reset and 20 steps": stepping, "`evaluate` of the guideline": evaluating}
    rows = [[name, cell(job, 100_000), cell(job, 1_000_000)] for name, job in jobs.items()]
    show(["MoodStabilizer", "100,000", "1,000,000"], rows)


if __name__ == "__main__":
    # Not above, since dqn_speed.py imports this file under an earlier commit.
    from psych_envs.core.threads import using_threads

    sections = {f.__name__: f for f in (steps, tools, start, scale)}
    for section in sys.argv[1:] or sections:
        with using_threads(1):
            sections[section]()
