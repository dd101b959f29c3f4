"""Running things against the clock. This process stays small, since a child starts with its parent's peak memory."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from workloads import HERE, TWOPORT, Workload

WORK = HERE.parent / "target/bench"
BROKERS, REGISTRY = os.environ.get("BROKERS", ""), os.environ.get("REGISTRY", "")


@dataclass
class Run:
    seconds: float
    mebibytes: float
    log: str


def process(*command: str | Path, given: str = "", output: str | Path = os.devnull) -> Run:
    with open(output, "wb") as out:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=subprocess.PIPE, text=True)
    assert child.stdin and child.stderr
    child.stdin.write(given)
    child.stdin.close()
    log = child.stderr.read()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    # `read` ends with 1 for an invalid record.
    if child.returncode and not (command[1] == "read" and " done; " in log):
        sys.exit(f"{command[:3]} failed: {log[-2000:]}")
    return Run(seconds, usage.ru_maxrss / 1024, log)


def twoport(rows: int, *arguments: str | Path) -> Run:
    """Fails unless it reports `rows` records."""
    run = process(TWOPORT, *arguments)
    if not re.search(f"; {rows:,} records?, ", run.log):
        sys.exit(f"twoport {arguments[:2]} did not give {rows} records: {run.log[-2000:]}")
    return run


def best(runs: dict[str, Callable[[], float]], budget: float = 1.0) -> dict[str, float]:
    """The least seconds of each. They run in turns, up to five times; after two, for as long as `budget` seconds last.

    A peer that has taken twice as long as another is left at that.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    for turn in range(5):
        fastest = min(
            (min(own) for name, own in times.items() if own and name not in ("Twoport", "library")), default=1e9
        )
        for name, run in runs.items():
            if turn == 0 or (
                (name in ("Twoport", "library") or min(times[name]) < 2 * fastest)
                and (turn < 2 or sum(times[name]) < budget)
            ):
                times[name].append(run())
    return {name: min(own) for name, own in times.items()}


class Warm:
    """A process that times one job for each line that it is given."""

    def __init__(self, *command: str | Path) -> None:
        self.command = command
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *call: object) -> tuple[float, int]:
        assert self.child.stdin and self.child.stdout
        print(json.dumps(call), file=self.child.stdin, flush=True)
        seconds, rows = self.child.stdout.readline().split()
        return float(seconds), int(rows)

    def seconds(self, *call: object, rows: int = 0) -> float:
        seconds, found = self.ask(*call)
        if found not in (0, rows):
            sys.exit(f"{self.command} {call}: {found} rows of {rows}")
        return seconds

    def __enter__(self) -> "Warm":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.communicate()


def worker(workload: Workload) -> Warm:
    return Warm(sys.executable, HERE / "worker.py", workload.name)


def prepared(workload: Workload) -> tuple[Path, int]:
    """The file with its parser's keys, and how many records it has."""
    WORK.mkdir(exist_ok=True)
    config = WORK / "parser.json"
    config.write_text(json.dumps(workload.keys))
    with worker(workload) as peers:
        return config, peers.ask("prepare", str(config))[1]


def pipeline(workload: Workload, encoding: str | None, inbox: Path | None = None) -> Path:
    """A new one: to a folder or, for an encoding, to Kafka, where its topics are made."""
    name, path = f"bench-{time.time_ns()}", WORK / "pipeline.json"
    shutil.rmtree(WORK / "out", ignore_errors=True)
    output = {"brokers": BROKERS, "encoding": encoding, "schema_registry": REGISTRY} if encoding else {}
    keys = {"name": name, "parsers": [workload.keys], "output": output}
    if encoding:
        (WORK / "empty").mkdir(exist_ok=True)
        path.write_text(json.dumps({**keys, "inputs": [{"path": "empty"}]}))
        twoport(0, "run", path, "--once")
    path.write_text(json.dumps({**keys, "inputs": [{"path": str(inbox or workload.folder), "settle": 0}]}))
    return path


def start_up(tiny: Workload, encoding: str) -> float:
    """The least that a run of one tiny file takes. That depends on its partition, and so on its folder's name."""
    (_, rows), seconds = prepared(tiny), []
    for number in range(12):
        inbox = shutil.copytree(tiny.folder, WORK / f"tiny-{number}", dirs_exist_ok=True)
        seconds.append(twoport(rows, "run", pipeline(tiny, encoding, inbox), "--once").seconds)
    delete_topics()
    return min(seconds)


def kcat(topic: str, *arguments: str) -> list[str]:
    return ["kcat", "-q", "-b", BROKERS, "-t", topic, *arguments]


def producer() -> list[str]:
    """kcat for a new topic. As Twoport, it keeps the order, and has lz4 and idempotence; it has no transactions."""
    command = kcat(f"bench-{time.time_ns()}", "-P", "-p0", "-zlz4", "-Xenable.idempotence=true")
    process(*command, given="{}\n")
    return command


def delete_topics() -> None:
    script = (
        "import sys; from confluent_kafka.admin import AdminClient;"
        "a = AdminClient({'bootstrap.servers': sys.argv[1]});"
        "own = [t for t in a.list_topics().topics if t.startswith('bench-')];"
        "own and [each.result() for each in a.delete_topics(own).values()]"
    )
    process(sys.executable, "-c", script, BROKERS)
