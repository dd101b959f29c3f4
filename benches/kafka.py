"""calls.csv into Kafka beside DuckDB piped into kcat, and how time and memory grow with the input.

It prints two tables. `benches/table` sets up what this needs.
"""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import WORK, Run, delete_topics, pipeline, prepared, process, producer, start_up, twoport, worker
from workloads import BY_NAME, HERE, TWOPORT, Workload

CALLS, TINY = BY_NAME["calls.csv"], BY_NAME["one file of 20 rows"]
ROUNDS = 3


def jobs(workload: Workload) -> dict[str, float]:
    """The least seconds of each, run in turns."""
    (config, rows), made = prepared(workload), WORK / "made.jsonl"
    process(TWOPORT, "read", *workload.paths, f"--config={config}", "--source", output=made)

    def sent(encoding: str) -> float:
        return twoport(rows, "run", pipeline(workload, encoding), "--once").seconds

    with worker(workload) as peers:
        runs: dict[str, Callable[[], float]] = {
            "DuckDB piped into kcat, without `_source`": lambda: peers.seconds("produce", "DuckDB", producer(), False),
            "the same with a `_source`": lambda: peers.seconds("produce", "DuckDB", producer(), True),
            "kcat alone, with Twoport's bytes made beforehand": lambda: process(*producer(), "-l", made).seconds,
            "Twoport, Arrow": partial(sent, "arrow"),
            "Twoport, Avro": partial(sent, "avro"),
            "Twoport, JSON": partial(sent, "json"),
            "`consume` of that JSON": lambda: (
                process(TWOPORT, "consume", WORK / "pipeline.json", "--until-end").seconds
            ),
        }
        rounds = []
        for _ in range(ROUNDS):
            rounds.append({name: run() for name, run in runs.items()})
            delete_topics()
    made.unlink()
    return {name: min(each[name] for each in rounds) for name in runs}


def compare() -> None:
    whole, starts = jobs(CALLS), jobs(TINY)
    starts |= {f"Twoport, {name}": start_up(TINY, name.lower()) for name in ("Arrow", "Avro", "JSON")}
    net = {name: seconds - starts[name] for name, seconds in whole.items()}
    rows, (peer, _, ceiling, *_) = prepared(CALLS)[1], net.values()
    print("| job | seconds | start-up | M records/s | against the first | against kcat alone |")
    print("| --- |" + " ---: |" * 5)
    for name, seconds in net.items():
        figures = f"{seconds:.2f} | {starts[name]:.2f} | {rows / seconds / 1e6:.2f}"
        print(f"| {name} | {figures} | {peer / seconds:.1f}x | {ceiling / seconds:.0%} |", flush=True)


def with_slow_broker(work: Callable[[], Run]) -> Run:
    """The broker is frozen for a second in every one and a half."""
    broker = int((HERE.parent / f"target/kafka/{os.environ['KAFKA_PORT']}/pid").read_text())
    script = f"while sleep 0.5; do kill -STOP {broker}; sleep 1; kill -CONT {broker}; done"
    with subprocess.Popen(["bash", "-c", script]) as brake:
        try:
            return work()
        finally:
            brake.terminate()
            brake.wait()
            os.kill(broker, signal.SIGCONT)


def scale() -> None:
    workload = BY_NAME["calls, guessed types"]
    _, rows = prepared(workload)
    inboxes = {times: WORK / f"times-{times}" for times in (2, 20)}
    for times, inbox in inboxes.items():
        inbox.mkdir(exist_ok=True)
        with (inbox / "calls.csv").open("wb") as out:
            for number in range(times):
                with workload.paths[0].open("rb") as lines:
                    if number:
                        lines.readline()
                    shutil.copyfileobj(lines, out)
    os.sync()
    time.sleep(2)

    def read(form: str, rows: int, inbox: Path) -> Run:
        return twoport(rows, "read", inbox / "calls.csv", f"--format={form}")

    def run(encoding: str | None, rows: int, inbox: Path, is_slow: bool = False) -> Run:
        work = partial(twoport, rows, "run", pipeline(workload, encoding, inbox), "--once")
        done = with_slow_broker(work) if is_slow else work()
        delete_topics()
        return done

    ways: dict[str, Callable[[int, Path], Run]] = {
        **{f"`read`, {form}": partial(read, form) for form in ("none", "jsonl", "parquet")},
        "`run` to a folder": partial(run, None),
        "`run` to Kafka, JSON": partial(run, "json"),
        "`run` to a slow Kafka, Arrow": partial(run, "arrow", is_slow=True),
    }
    print(f"\n| job | {2 * rows:,} records | {20 * rows:,} records | time |\n| --- | ---: | ---: | ---: |")
    for name, way in ways.items():
        runs = ([way(times * rows, inbox) for _ in range(2)] for times, inbox in inboxes.items())
        small, large = (min(own, key=lambda each: each.seconds) for own in runs)
        cells = " | ".join(f"{each.seconds:.2f} s, {each.mebibytes:.0f} MiB" for each in (small, large))
        print(f"| {name} | {cells} | {large.seconds / small.seconds:.1f}x |", flush=True)
    for inbox in inboxes.values():
        shutil.rmtree(inbox)


if __name__ == "__main__":
    compare()
    scale()
