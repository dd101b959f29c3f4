"""A workbook to Arrow: Twoport beside fastexcel, in seconds and peak memory.

    target/peers/bin/python benches/excel.py

Both run on one core, in turns, from the page cache, and the best run of each counts. fastexcel is
timed inside its process, after its imports; Twoport is timed as a whole process. Memory is each
process's peak. Twoport's values are first checked against fastexcel's.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
HEADER = ["id", "serial", "station", "at", "force", "bore", "cycles", "passed", "operator", "note"]


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    mebibytes: float


def generate(path: Path, rows: int, seed: int) -> None:
    """With shared strings, as Excel writes them."""
    import xlsxwriter

    rng, start = random.Random(seed), datetime(2026, 1, 1)
    notes = ["", "", "", "reworked", "burr on the left edge", "measured twice"]
    partial = path.with_suffix(".part")
    with xlsxwriter.Workbook(partial, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for row in range(1, rows + 1):
            identity = [row, f"{rng.randrange(10**9):09}", f"press {rng.randrange(12)}"]
            measures = [round(rng.gauss(180, 9), 1), rng.gauss(12, 0.01), rng.randrange(5000)]
            verdict = [rng.random() < 0.97, f"op-{rng.randrange(300)}", rng.choice(notes)]
            sheet.write_row(row, 0, [*identity, start + timedelta(seconds=7 * row), *measures, *verdict])
    partial.rename(path)


def check(path: Path, twoport: Path) -> None:
    import fastexcel
    import pyarrow as pa

    done = subprocess.run([twoport, "read", path, "--format=arrow"], capture_output=True, check=True)
    ours = pa.ipc.open_file(done.stdout).read_all()
    theirs = pa.table(fastexcel.read_excel(path).load_sheet(0, eager=True))
    if not ours.equals(theirs.cast(ours.schema)):
        sys.exit(f"{path}: Twoport and fastexcel disagree")


def peer(path: Path) -> None:
    import fastexcel
    import pyarrow  # noqa: F401  (or fastexcel would import it within the timed part)

    started, used = time.perf_counter(), time.process_time()
    fastexcel.read_excel(path).load_sheet(0, eager=True)
    print(time.perf_counter() - started, time.process_time() - used)


def measure(command: list[str]) -> Run:
    """A process that prints its own times is taken at its word."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        printed = [float(word) for word in process.stdout.read().split()]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    seconds, processor_seconds = printed or (time.perf_counter() - started, usage.ru_utime + usage.ru_stime)
    return Run(seconds, processor_seconds, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--twoport", type=Path, default=ROOT / "target/release/twoport")
    # A child starts with its parent's peak memory, so all that is large runs in a process of its own.
    parser.add_argument("--step", choices=["generate", "check", "peer"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    path = ROOT / f"target/workloads/parts-{args.seed}-{args.rows}.xlsx"
    path.parent.mkdir(parents=True, exist_ok=True)
    step = [sys.executable, *sys.argv, "--step"]
    match args.step:
        case "generate":
            return None if path.exists() else generate(path, args.rows, args.seed)
        case "check":
            return check(path, args.twoport)
        case "peer":
            return peer(path)
    subprocess.run([*step, "generate"], check=True)
    subprocess.run([*step, "check"], check=True)

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    commands = {
        "fastexcel": [*step, "peer"],
        "Twoport": [str(args.twoport), "read", str(path), "--threads=1", "--format=none"],
    }
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(args.rounds)]
    print(f"| {args.rows:,} rows of {len(HEADER)} columns | seconds | processor seconds | peak MiB |")
    print("| --- | ---: | ---: | ---: |")
    for name in commands:
        best = Run(*map(min, zip(*(each[name] for each in rounds), strict=True)))
        print(f"| {name} | {best.seconds:.2f} | {best.processor_seconds:.2f} | {best.mebibytes:.0f} |")
    return None


if __name__ == "__main__":
    main()
