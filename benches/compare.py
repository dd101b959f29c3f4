"""CSV to Arrow: Twoport beside Polars, DuckDB and PyArrow, in MB/s of input.

All run on the same cores, in turns, from the page cache, and the best run of each counts. The
peers are timed inside warm processes; Twoport is timed as a whole process. Its values are first
checked against PyArrow's.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pyarrow as pa
from peer import PEERS, arrow_table
from workloads import COLUMNS

HERE = Path(__file__).resolve().parent
TWOPORT = HERE.parent / "target/release/twoport"


def read_command(path: Path, declared: bool, threads: int) -> list[str]:
    types = [{"column_name": name, "data_type": kind} for name, kind in COLUMNS[path.name].items() if declared]
    return [str(TWOPORT), "read", str(path), "--threads", str(threads), f"--set=column_data_types={json.dumps(types)}"]


def checked_rows(path: Path) -> int:
    expected = arrow_table(path)
    for declared in (True, False):
        done = subprocess.run([*read_command(path, declared, 2), "--format=arrow"], capture_output=True, check=True)
        if not pa.ipc.open_file(done.stdout).read_all().equals(expected):
            sys.exit(f"{path}: Twoport and PyArrow disagree")
    return len(expected)


def time_twoport(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run([*command, "--format=none"], capture_output=True, check=True)
    return time.perf_counter() - started


def time_peer(process: "subprocess.Popen[str]", rows: int) -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    seconds, found = process.stdout.readline().split()
    if int(found) != rows:
        sys.exit(f"{process.args!r} found {found} rows of {rows}")
    return float(seconds)


def best_seconds(path: Path, rows: int, threads: int, rounds: int) -> dict[str, float]:
    with ExitStack() as stack:
        runs: dict[str, Callable[[], float]] = {}
        for name in PEERS:
            command = [sys.executable, str(HERE / "peer.py"), name, str(path), str(threads)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            runs[name] = partial(time_peer, stack.enter_context(process), rows)
        runs["declared"] = partial(time_twoport, read_command(path, True, threads))
        runs["guessed"] = partial(time_twoport, read_command(path, False, threads))
        # Three in a row, since a peer is fastest while its allocator still holds the last run's memory.
        times = [{name: min(run() for _ in range(3)) for name, run in runs.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="of the files' sizes")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    folder = HERE.parent / f"target/workloads/{args.seed}-{args.scale}"
    if not (folder / "complete").exists():
        generate: list[str | Path] = [
            sys.executable,
            HERE / "generate",
            folder,
            f"--seed={args.seed}",
            f"--scale={args.scale}",
            *COLUMNS,
        ]
        subprocess.run(generate, stdout=sys.stderr, check=True)
        (folder / "complete").touch()

    cores = sorted(os.sched_getaffinity(0))
    print(f"| file | threads | {' | '.join(PEERS)} | Twoport, declared types | Twoport, guessed types |")
    print("| --- |" + " ---: |" * (len(PEERS) + 3))
    for name in COLUMNS:
        path = folder / name
        rows, megabytes = checked_rows(path), path.stat().st_size / 1e6
        for threads in sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[:threads])
            best = best_seconds(path, rows, threads, args.rounds)
            fastest = min(best[peer] for peer in PEERS)
            cells = [
                f"{megabytes / seconds:,.0f}" + ("" if who in PEERS else f" ({fastest / seconds:.1f}x)")
                for who, seconds in best.items()
            ]
            print(f"| {name} | {threads} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
