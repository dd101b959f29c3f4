"""Every workload through every door, beside its fastest peer. `benches/table` sets up what this needs.

docs/performance.md has the method. The results gather in target/bench/results.json, from which report.py
makes the table and the chart.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import (
    WORK,
    Warm,
    best,
    delete_topics,
    kcat,
    pipeline,
    prepared,
    process,
    producer,
    start_up,
    twoport,
    worker,
)
from workloads import BY_NAME, HERE, TWOPORT, WORKLOADS, Workload

LOCAL = ["library", "none", "jsonl", "csv", "parquet", "folder"]
ENCODINGS = ["json", "avro", "arrow"]
KAFKA_RUNS = 2
TINY = BY_NAME["one file of 20 rows"]
RESULTS = WORK / "results.json"


class Row:
    def __init__(self, workload: Workload, doors: list[str]) -> None:
        self.workload, self.doors = workload, doors
        self.config, self.rows = prepared(workload)
        self.peak = 0.0

    def ours(self, *arguments: str | Path) -> float:
        run = twoport(self.rows, *arguments)
        self.peak = max(self.peak, run.mebibytes)
        return run.seconds

    def sent(self, encoding: str | None) -> float:
        return self.ours("run", pipeline(self.workload, encoding), "--once")

    def theirs(self, peers: Warm, *call: object) -> float:
        """For a file that is all start-up, a peer starts too."""
        if self.workload is TINY:
            return process(*peers.command, given=json.dumps(call) + "\n").seconds
        return peers.seconds(*call, rows=self.rows)

    def each_peer(self, run: Callable[[str], float]) -> dict[str, Callable[[], float]]:
        return {peer: partial(run, peer) for peer in self.workload.peers}

    def keep(self, door: str, cores: int, ours: float, times: dict[str, float]) -> None:
        peer = min((name for name in times if name not in ("Twoport", "library")), key=times.__getitem__)
        cell = {"rows": self.rows, "ours": ours, "peer": peer, "theirs": times[peer], "mebibytes": self.peak}
        results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        results.setdefault(self.workload.name, {})[f"{door} {cores}"] = cell
        RESULTS.write_text(json.dumps(results))
        print(
            f"{self.workload.name}, {door}, {cores}: {ours:.3f} s in {self.peak:.0f} MiB; "
            f"{peer} {times[peer]:.3f} s; {times[peer] / ours:.2f}x",
            file=sys.stderr,
        )
        self.peak = 0

    def local(self, cores: int) -> None:
        def reading(form: str) -> Callable[[], float]:
            return partial(self.ours, "read", *self.workload.paths, f"--config={self.config}", f"--format={form}")

        command: list[str | Path] = [TWOPORT.with_name("library"), self.config, str(cores), *self.workload.paths]
        with worker(self.workload) as peers, Warm(*command) as library:
            if "none" in self.doors:
                theirs = self.each_peer(lambda peer: peers.seconds("read", peer, rows=self.rows))
                times = best({"library": lambda: library.seconds(rows=self.rows), "Twoport": reading("none"), **theirs})
                self.keep("library", cores, times["library"], times)
                if self.workload is TINY:
                    times = best({"Twoport": reading("none"), **self.each_peer(partial(self.theirs, peers, "read"))})
                self.keep("none", cores, times["Twoport"], times)
            for form in (door for door in ("jsonl", "csv", "parquet") if door in self.doors):
                theirs = self.each_peer(lambda peer: self.theirs(peers, "write", peer, form, os.devnull))  # noqa: B023
                times = best({"Twoport": reading(form), **theirs})
                self.keep(form, cores, times["Twoport"], times)
            if "folder" in self.doors:
                times = best({"Twoport": partial(self.sent, None), **self.each_peer(partial(self.stored, peers))})
                self.keep("folder", cores, times["Twoport"], times)

    def stored(self, peers: Warm, peer: str) -> float:
        (WORK / "peer.jsonl").unlink(missing_ok=True)
        return self.theirs(peers, "store", peer, str(WORK / "peer.jsonl"))

    def kafka(self, cores: int, starts: dict[str, float]) -> None:
        """`starts` are taken off. Consumers are timed whole, since many end within the spread of their start-up."""
        cells = json.loads(RESULTS.read_text()).get(self.workload.name, {}) if RESULTS.exists() else {}
        peer = cells.get(f"jsonl {cores}", {}).get("peer", self.workload.peers[0])
        with worker(self.workload) as peers:
            produced = min(self.theirs(peers, "produce", peer, producer(), True) for _ in range(KAFKA_RUNS))
        theirs = {f"{peer} and kcat": produced - starts["produce"]}
        for encoding in (door for door in ENCODINGS if door in self.doors):
            self.keep(encoding, cores, min(self.sent(encoding) for _ in range(KAFKA_RUNS)) - starts["run"], theirs)
            if encoding == "json":
                times = best(consumers(), 0)
                self.keep("consume", cores, times["Twoport"], times)
        delete_topics()


def consumers() -> dict[str, Callable[[], float]]:
    """Of the latest pipeline's records."""
    path = WORK / "pipeline.json"
    theirs = kcat(json.loads(path.read_text())["name"] + ".records", "-C", "-e", "-Xfetch.wait.max.ms=10")
    theirs += ["-Xisolation.level=read_committed", "-Xqueued.min.messages=1000000"]
    return {
        "Twoport": lambda: process(TWOPORT, "consume", path, "--until-end").seconds,
        "kcat": lambda: process(*theirs).seconds,
    }


def start_ups() -> dict[str, float]:
    """What each side takes for next to no records."""
    run = start_up(TINY, "json")
    return {"run": run, "produce": min(process(*producer(), given="{}\n").seconds for _ in range(3))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="only the workloads whose names hold one of these")
    parser.add_argument("--doors", nargs="+", default=LOCAL + ENCODINGS, choices=LOCAL + ENCODINGS)
    args = parser.parse_args()
    cores, starts = sorted(os.sched_getaffinity(0)), {}
    if set(args.doors) & set(ENCODINGS):
        # The broker compiles its hot paths as it goes.
        warming = Row(BY_NAME["calls, another seed"], [])
        [warming.sent(encoding) for encoding in ENCODINGS]
        starts = start_ups()
        print(f"start-up: {starts}", file=sys.stderr)
    for workload in (each for each in WORKLOADS if any(word in each.name for word in args.words)):
        row = Row(workload, args.doors)
        for count in sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[:count])
            row.local(count)
        if starts:
            row.kafka(len(cores), dict.fromkeys(starts, 0.0) if workload is TINY else starts)


if __name__ == "__main__":
    os.chdir(HERE)
    main()
