"""Time default DQN runs beside earlier code's: `python tests/benchmarks/dqn_speed.py CHECKOUT`.

CHECKOUT is a clone of this repository at the earlier commit, and the return to reach is DQN's on
its leaderboard. The two take turns, on seeds that the launch files were not tuned on; more seeds
can be given after CHECKOUT. Imports, set-up and compilation are left out of the times, and logging
and validation are counted. Run nothing else meanwhile.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from speed import show  # It also keeps torch to one thread.

import psych_envs
from psych_envs.agents.journal import Journal
from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.evaluation.actors import greedy
from psych_envs.evaluation.rollout import rollout

SEEDS, PATIENTS, CHECKS = (10,), 2000, 20


def measure(env_id, seed, target):
    """A default run's seconds, its return, and its seconds to `target` (None if never).

    The clock stands still while the policy is scored on the leaderboard's test patients.
    """
    config, review = configure(env_id, split="test"), Journal.review
    paused, checks, reached = 0.0, 0, None

    def score(policy):
        return rollout(greedy(policy), config, PATIENTS)["return"].mean()

    def looking(journal, trainee, last=False):
        nonlocal paused, checks, reached
        review(journal, trainee, last)
        if reached is None and int(journal.progress * CHECKS) > checks and not last:
            checks, spent, now = checks + 1, journal.seconds - paused, time.perf_counter()
            reached = spent if score(trainee.policy) >= target else None
            paused += time.perf_counter() - now

    with tempfile.TemporaryDirectory() as folder:
        psych_envs.train(env_id, "dqn", out=f"{folder}/warm", steps=6000, validations=1)
        with mock.patch.object(Journal, "review", looking):
            policy = psych_envs.train(env_id, "dqn", out=f"{folder}/run", seed=seed)
    seconds, final = policy.run.seconds - paused, score(policy)
    return seconds, final, reached or (seconds if final >= target else None)


def worker(checkout):
    """A process that imports the package from `checkout`, and measures what it is sent."""
    options = {"env": os.environ | {"PYTHONPATH": str(checkout)}, "text": True, "bufsize": 1}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, __file__, "--worker"], **options, **pipes)


def ask(process, *job):
    print(json.dumps(job), file=process.stdin)
    return json.loads(process.stdout.readline())


def summary(runs):
    """Mean seconds, return and seconds to the target, and how many runs arrived there."""
    seconds, finals, reached = zip(*runs, strict=True)
    waits = [arrival or whole for arrival, whole in zip(reached, seconds, strict=True)]
    return *map(statistics.fmean, (seconds, finals, waits)), sum(map(bool, reached))


def compare(checkout, seeds):
    """A run that never reaches the return counts with its whole length, and the table says so."""
    board = json.loads((checkout / "experiments/results/leaderboard.json").read_text("utf-8"))
    targets = {r["env"]: r["return"]["mean"] for r in board["data"]["rows"] if r["agent"] == "DQN"}
    rows, ratios = [], []
    with worker(checkout) as earlier, worker(Path(__file__).resolve().parents[2]) as ours:
        for env_id in filter(targets.get, ENVIRONMENTS):
            runs = [[ask(p, env_id, s, targets[env_id]) for p in (earlier, ours)] for s in seeds]
            sides = map(summary, zip(*runs, strict=True))
            seconds, finals, waits, arrivals = zip(*sides, strict=True)
            ratios.append((seconds[0] / seconds[1], waits[0] / waits[1]))
            rows.append(
                [
                    env_id,
                    "{:.1f} / {:.1f}".format(*seconds),
                    f"{ratios[-1][0]:.2f}x",
                    "{:.3f} / {:.3f}".format(*finals),
                    f"{targets[env_id]:.3f}",
                    "{} / {} of {}".format(*arrivals, len(seeds)),
                    "{:.1f} / {:.1f}".format(*waits),
                    f"{ratios[-1][1]:.2f}x",
                ]
            )
    shorter, sooner = (f"{statistics.geometric_mean(x):.2f}x" for x in zip(*ratios, strict=True))
    rows.append(["Geometric mean", "", shorter, "", "", "", "", sooner])
    header = ["DQN, earlier / now", "Run (s)", "Shorter", "Final return", "Target", "Reached"]
    show([*header, "To the target or the end (s)", "Sooner"], rows)


if __name__ == "__main__":
    if sys.argv[1:] == ["--worker"]:
        for line in sys.stdin:
            print(json.dumps(measure(*json.loads(line))), flush=True)
    elif sys.argv[1:]:
        compare(Path(sys.argv[1]).resolve(), [*map(int, sys.argv[2:])] or SEEDS)
    else:
        sys.exit(__doc__)
