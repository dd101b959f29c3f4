"""`parse` beside Polars' `str.extract_groups`, and the tabular reader beside csv with ElementTree.

All run on one core, in turns, from the page cache, and the best run of each counts. The peers are
timed inside this warm process, and Twoport as a whole process. Polars is given its column in memory,
so the time of the same `read` without the transform is taken off that of `parse`. Twoport's values
are first checked against the peer's.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import polars as pl  # noqa: E402  (it sizes its pool of threads on import)

TARGET = Path(__file__).resolve().parent.parent / "target"
TWOPORT = TARGET / "release/twoport"
PATTERNS = {
    "a whole line": r"^(?<at>\S+) (?<level>[A-Z]+) \[(?<station>[^\]]+)\] (?<text>.*)$",
    "two fields within it": r"lot=(?<lot>\w+) force=(?<force>[\d.]+)",
    "a rare word": r"jammed at (?<place>\w+)",
}


def log_lines(rng: random.Random, rows: int) -> Iterator[str]:
    for row in range(rows):
        level = rng.choice(["INFO"] * 8 + ["WARN", "ERROR"])
        ending = "jammed at feeder" if rng.random() < 0.02 else "cycle complete"
        at = f"2026-03-02T{row // 3600 % 24:02}:{row // 60 % 60:02}:{row % 60:02}Z"
        measures = f"lot=A{rng.randrange(10**6)} force={rng.gauss(180, 9):.1f}"
        yield f"{at} {level} [press {rng.randrange(12)}] {measures} {ending}\n"


def table_lines(rng: random.Random, rows: int) -> Iterator[str]:
    yield "id,serial,station,force,passed,operator,customer,note\n"
    notes = ["", "", "reworked", '"burr, left edge"', "bore < 12 & > 11"]
    for row in range(rows):
        identity = f"{row},{rng.randrange(10**9):09},press {rng.randrange(12)}"
        people = f"op-{rng.randrange(300)},Müller {rng.randrange(40)}"
        yield f"{identity},{rng.gauss(180, 9):.1f},{rng.random() < 0.97},{people},{rng.choice(notes)}\n"


def documents(path: Path) -> list[str]:
    made = []
    with path.open(newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        for number, row in enumerate(rows):
            doc = ElementTree.Element("doc")
            ElementTree.SubElement(ElementTree.SubElement(doc, "parent"), "fetchUrl").text = str(path)
            ElementTree.SubElement(doc, "subDocId").text = f"{path.name}-{number}"
            extension = ElementTree.SubElement(doc, "extension", source="TabularSubJobExtractor")
            for name, cell in zip(header, row, strict=True):
                ElementTree.SubElement(extension, "field", name=name).text = cell
            made.append(ElementTree.tostring(doc, encoding="unicode", short_empty_elements=False))
    return made


def read(path: Path, options: list[str], form: str = "none") -> bytes:
    command = [str(TWOPORT), "read", str(path), "--threads=1", f"--format={form}", *options]
    return subprocess.run(command, capture_output=True, check=True).stdout


def report(job: str, rows: int, rounds: int, *works: Callable[[], object]) -> None:
    """`works` are the peer's, Twoport's, and any part of Twoport's that the peer is spared."""

    def seconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    theirs, whole, *spared = map(min, zip(*([*map(seconds, works)] for _ in range(rounds)), strict=True))
    rates = [f"{rows / own:,.0f} ({theirs / own:.1f}x)" for own in (whole - sum(spared), whole)]
    print(f"| {job} | {rows / theirs:,.0f} | {' | '.join(rates)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    log, table = TARGET / "workloads/press.log", TARGET / "workloads/parts.csv"
    log.parent.mkdir(parents=True, exist_ok=True)
    rng = random.Random(args.seed)
    log.write_text("".join(log_lines(rng, args.rows)))
    table.write_text("".join(table_lines(rng, args.rows // 5)))

    print("| job | the peer's rows/s | Twoport's | the whole process |\n| --- | ---: | ---: | ---: |")
    lines = pl.Series(log.read_text().splitlines())
    for name, pattern in PATTERNS.items():
        options = ["--set=transforms=" + json.dumps([{"type": "parse", "map": {"line": f"/{pattern}/"}}])]
        theirs = lines.str.extract_groups(pattern).struct.unnest()
        if not pl.read_ipc(read(log, options, "arrow")).drop("line").equals(theirs.rename("line.{}".format)):
            sys.exit(f"{name}: Twoport and Polars disagree")
        peer = partial(lines.str.extract_groups, pattern)
        report(f"`parse`, {name}", args.rows, args.rounds, peer, partial(read, log, options), partial(read, log, []))

    options = ["--reader=tabular", "--set=headersOnFirstRow=true"]
    if pl.read_ipc(read(table, options, "arrow"))["xml"].to_list() != documents(table):
        sys.exit("Twoport and ElementTree disagree")
    report("`tabular`", args.rows // 5, args.rounds, partial(documents, table), partial(read, table, options))


if __name__ == "__main__":
    main()
