"""Time, memory and fresh processes. PyKEEN's environment imports this too. It needs Linux."""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "results"

Row = dict[str, Any]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The fastest of `repeats` times."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_gb() -> float:
    """This process's highest resident memory, since its start or `forget_peak`."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-9


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def in_new_process(script: str, job: Row, python: str | Path = sys.executable) -> Row:
    """Gives `job` to a script of this folder that ends in `serve`, and returns its result."""
    command = [str(python), str(ROOT / "benchmarks" / script), json.dumps(job)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{script} failed on {job}:\n{finished.stderr}")
    return json.loads(finished.stdout.splitlines()[-1])


def timed_python(*arguments: str, folder: str | Path = ROOT) -> tuple[Row, str]:
    """A new interpreter's `seconds` from start to end and its `peak_gb`; and what it printed."""
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=printed, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        costs = {"seconds": time.perf_counter() - started, "peak_gb": usage.ru_maxrss * 1024e-9}
        printed.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{arguments} failed:\n{errors.read()}")
        return costs, printed.read()


def train_by_command(*arguments: str) -> Row:
    """What a `tfkge` command reports, with its `seconds` from start to end."""
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--output={folder}/m.keras", "--json"]
        costs, printed = timed_python("-m", "tfkge", *arguments, *options)
    return json.loads(printed) | costs


def serve(function: Callable[[Row], Row]) -> None:
    print(json.dumps(function(json.loads(sys.argv[1]))))


def replace_rows(path: Path, rows: Sequence[Row], *key: str) -> None:
    """Writes `rows` in place of those with the same `key` columns, and keeps the file's others."""
    new = {tuple(str(row[name]) for name in key) for row in rows}
    old = csv.DictReader(path.read_text(encoding="utf-8").splitlines() if path.exists() else [])
    write_csv(path, [*(x for x in old if tuple(x[name] for name in key) not in new), *rows])


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    """Writes all rows, to four significant digits, and shows the last."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    rounded = [{k: f"{x:.4g}" if isinstance(x, float) else x for k, x in r.items()} for r in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rounded)
    print(rounded[-1], file=sys.stderr)
