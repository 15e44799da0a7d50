"""Time and peak memory of `psych-envs dataset`: `python tests/benchmarks/dataset_speed.py`.

Each figure is for a whole command in a new process, start-up included, with warm kernels.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from psych_envs.core.text import Table

ENV, STEPS = "MoodStabilizer-v0", 8
CASES = [
    *((name, rows) for name in ("d.npz", "d.parquet") for rows in (8_000, 10**6, 10**7)),
    ("d.csv", 10**6),
    ("d-v0", 40_000),
]


def measure(name, rows):
    """Seconds on the clock, seconds of CPU, peak memory in MB and the output's size in MB."""
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "psych_envs", "dataset", ENV, "--policy=guideline"]
        line += [f"--episodes={rows // STEPS}", f"--out={Path(folder, name)}"]
        started = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise SystemExit(f"failed: {' '.join(line)}")
        size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, size / 1e6


if __name__ == "__main__":
    measure("d-v0", STEPS)  # Compiles the kernels and caches the reference scores.
    header = ["Format", "Transitions", "Seconds", "CPU seconds", "Peak memory (MB)", "Size (MB)"]
    rows = [
        [Path(name).suffix or "Minari", f"{rows:,}", *(f"{x:,.1f}" for x in measure(name, rows))]
        for name, rows in CASES
    ]
    print(Table("", header, rows).markdown())
