"""CPU time of recommendations and explanations: python tests/benchmarks/explain_speed.py [ENV...]

Each environment gets a briefly trained network on its history observations, the wider set.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psych_envs
from psych_envs.catalog import ENVIRONMENTS, configure, variant_id
from psych_envs.cli.main import run
from psych_envs.core.text import Table
from psych_envs.evaluation.actors import GUIDELINE
from psych_envs.explain.local import explain_decision
from psych_envs.records.examples import records_csv, simulated_records

ROWS = 100_000


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def file_seconds(folder, config, visits):
    """The whole command on a file of 100,000 rows, from loading the run to printing JSON."""
    sample = simulated_records(config, GUIDELINE, 100, visits)
    patients = ROWS * 100 // len(sample) * 3 // 2
    path, out = folder / "visits.csv", io.StringIO()
    path.write_text(
        records_csv(simulated_records(config, GUIDELINE, min(patients, ROWS), visits)[:ROWS])
    )
    with contextlib.redirect_stdout(out):
        taken = seconds(run, ["recommend", str(folder / "run"), str(path), "--json"])
    assert '"recommendations"' in out.getvalue()
    return taken


def measure(env_id, folder):
    algo = "ppo" if configure(env_id).task.continuous else "ddqn"
    small = {"steps": 30_000, "n_envs": 64, "validations": 1, "validation_patients": 20}
    policy = psych_envs.train(variant_id(env_id, "History"), algo, out=folder / "run", **small)
    recommender = psych_envs.Recommender(policy)
    subject = recommender.subject
    records = simulated_records(subject.config, GUIDELINE, 20, visits=10)
    visit = statistics.median(seconds(recommender.visit, record) for record in records)
    reference = seconds(lambda: subject.visits)
    why = statistics.median(seconds(explain_decision, subject, obs) for obs in subject.visits[:9])
    files = [f"{file_seconds(folder, subject.config, visits):.1f}" for visits in (None, 1)]
    return [env_id, *(f"{1000 * x:.1f}" for x in (visit, why, reference)), *files]


if __name__ == "__main__":
    rows = []
    for env_id in sys.argv[1:] or [name for name in ENVIRONMENTS if name != "Circadian-v0"]:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(env_id, Path(folder)))
    header = ["Environment", "Visit (ms)", "Explanation (ms)", "Reference visits (ms)"]
    header += ["100,000 rows, whole episodes (s)", "100,000 rows, one a patient (s)"]
    print(Table("", header, rows).markdown())
