"""Parquet, pickle and Green Button to Arrow: Twoport beside PyArrow, pandas and ElementTree.

Both sides run on the same cores, in turns, from the page cache, and the best run of each counts.
The peers are timed inside this warm process; Twoport is timed as a whole process. Its values are
first checked against the peer's.
"""

import argparse
import os
import pickle
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

TARGET = Path(__file__).resolve().parent.parent / "target"
ATOM, ESPI = "{http://www.w3.org/2005/Atom}", "{http://naesb.org/espi}"


def calls(rows: int) -> Any:
    """Call records: ids, times, amounts, repeated words, and numbers that are text."""
    random = np.random.default_rng(1)

    def digits(first: int, count: int) -> Any:
        return pa.array(random.integers(first, first + count, rows)).cast(pa.string()).to_pandas()

    return pd.DataFrame(
        {
            "record_id": np.arange(rows),
            "kind": random.choice(["voice", "sms", "data"], rows),
            "imsi": digits(262_010_000_000_000, 50_000),
            "called": digits(491_700_000_000, 10**8),
            "start_time": pd.to_datetime(1_772_409_600 + np.arange(rows) // 50, unit="s"),
            "duration_s": random.integers(0, 3600, rows),
            "bytes_down": random.integers(0, 10**9, rows),
            "charge": np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 10**5, rows) / 100),
            "roaming": random.random(rows) < 0.05,
        }
    )


def sensors(rows: int) -> Any:
    random = np.random.default_rng(2)
    return pd.DataFrame({f"sensor_{n}": random.normal(n, 5, rows).round(3) for n in range(48)})


def feed(readings: int) -> Iterator[str]:
    """Meters with a block of quarter hours a day, each meter's reading type after its blocks."""
    random = np.random.default_rng(3)

    def entry(own: str, related: list[str], content: str) -> str:
        links = [("self", own), ("up", own.rpartition("/")[0]), *(("related", href) for href in related)]
        head = "".join(f'    <link rel="{rel}" href="{href}"/>\n' for rel, href in links)
        return f"  <entry>\n    <id>{own}</id>\n{head}    <content>\n{content}\n    </content>\n  </entry>\n"

    def reading(start: int, value: int) -> str:
        quality = "<espi:ReadingQuality><espi:quality>8</espi:quality></espi:ReadingQuality>" * (value % 50 == 0)
        return f"""
        <espi:IntervalReading>
          <espi:cost>{value * 31}</espi:cost>{quality}
          <espi:timePeriod>
            <espi:duration>900</espi:duration>
            <espi:start>{start}</espi:start>
          </espi:timePeriod>
          <espi:value>{value}</espi:value>
        </espi:IntervalReading>"""

    yield f'<feed xmlns="{ATOM[1:-1]}" xmlns:espi="{ESPI[1:-1]}">\n'
    for number in range(max(1, readings // (96 * 30))):
        point, kind = f"RetailCustomer/1/UsagePoint/{number}", f"ReadingType/{number}"
        blocks = f"{point}/MeterReading/1/IntervalBlock"
        yield entry(point, [f"{point}/MeterReading"], "<espi:UsagePoint/>")
        yield entry(f"{point}/MeterReading/1", [blocks, kind], "<espi:MeterReading/>")
        for day in range(30):
            starts = range(1_772_409_600 + day * 86_400, 1_772_496_000 + day * 86_400, 900)
            body = "".join(map(reading, starts, random.integers(0, 5000, 96).tolist()))
            yield entry(f"{blocks}/{day}", [], f"<espi:IntervalBlock>{body}</espi:IntervalBlock>")
        fields = f"<espi:powerOfTenMultiplier>{number % 2 * 3}</espi:powerOfTenMultiplier><espi:uom>72</espi:uom>"
        yield entry(kind, [], f"<espi:ReadingType>{fields}</espi:ReadingType>")
    yield "</feed>\n"


def with_elementtree(path: Path) -> Any:
    """It streams, which is faster than building the tree, and gives a third of Twoport's columns."""
    powers, related, blocks = {}, {}, []
    entry: Any
    for _, entry in ElementTree.iterparse(path):
        if entry.tag != f"{ATOM}entry":
            continue
        links = [(link.attrib["rel"], link.attrib["href"]) for link in entry.findall(f"{ATOM}link")]
        for kind in entry.iter(f"{ESPI}ReadingType"):
            powers[dict(links)["self"]] = int(kind.findtext(f"{ESPI}powerOfTenMultiplier"))
        hrefs = [href for rel, href in links if rel == "related"]
        related.update(dict.fromkeys(hrefs, hrefs))
        readings = []
        for reading in entry.iter(f"{ESPI}IntervalReading"):
            period = reading.find(f"{ESPI}timePeriod")
            start, duration = int(period.findtext(f"{ESPI}start")), int(period.findtext(f"{ESPI}duration"))
            value, cost = int(reading.findtext(f"{ESPI}value")), int(reading.findtext(f"{ESPI}cost"))
            readings.append((start, duration, value, cost / 100_000))
        if readings:
            blocks.append((dict(links)["up"], readings))
        entry.clear()
    rows: list[tuple[int, int, int, float, int]] = []
    for up, readings in blocks:
        factor = 10 ** next(powers[href] for href in related[up] if href in powers)
        rows.extend((*reading, reading[2] * factor) for reading in readings)
    starts, *others = zip(*rows, strict=True)
    names = ["start", "duration", "raw_value", "cost", "value"]
    return pa.table([pa.array(starts, pa.timestamp("s", "UTC")), *map(pa.array, others)], names)


def with_pyarrow(path: Path) -> Any:
    return parquet.read_table(path, use_threads=pa.cpu_count() > 1)


def with_pandas(path: Path) -> Any:
    loaded = pd.read_pickle(path)
    if isinstance(loaded, list):
        # Faster than by way of a DataFrame.
        return pa.Table.from_struct_array(pa.array(loaded, from_pandas=True))
    return pa.Table.from_pandas(loaded, nthreads=pa.cpu_count())


PEERS = {
    ".parquet": ("PyArrow", with_pyarrow),
    ".pkl": ("pandas", with_pandas),
    ".xml": ("ElementTree", with_elementtree),
}


def workloads(scale: float) -> dict[str, Callable[[Path], Any]]:
    def rows(millions: float) -> int:
        return int(millions * scale * 1e6)

    def as_objects(frame: Any) -> Any:
        return frame.astype({name: object for name in ("kind", "imsi", "called")})

    def as_dicts(frame: Any) -> bytes:
        return pickle.dumps(pa.Table.from_pandas(frame).to_pylist())

    return {
        "calls.parquet": lambda path: calls(rows(6)).to_parquet(path),
        "calls-zstd.parquet": lambda path: calls(rows(6)).to_parquet(path, compression="zstd"),
        "sensors.parquet": lambda path: sensors(rows(4)).to_parquet(path),
        "calls.pkl": lambda path: calls(rows(4)).to_pickle(path),
        "calls-objects.pkl": lambda path: as_objects(calls(rows(2))).to_pickle(path),
        "sensors.pkl": lambda path: sensors(rows(1)).to_pickle(path),
        "calls-dicts.pkl": lambda path: path.write_bytes(as_dicts(calls(rows(1)))),
        "meters.xml": lambda path: path.write_text("".join(feed(rows(0.5)))),
    }


def twoport(path: Path, threads: int, form: str) -> bytes:
    command = [str(TARGET / "release/twoport"), "read", str(path), f"--threads={threads}", f"--format={form}"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def check(path: Path, expected: Any) -> None:
    found = pa.ipc.open_file(twoport(path, 2, "arrow")).read_all().select(expected.column_names)
    if not found.equals(expected.cast(found.schema)):
        sys.exit(f"{path}: Twoport and its peer disagree")


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(run: Callable[[], Any], clock: Callable[[], float]) -> float:
    started = clock()
    result = run()
    took = clock() - started
    del result
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="only the files whose names hold one of these")
    parser.add_argument("--scale", type=float, default=1.0, help="of the files' sizes")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--busy", action="store_true", help="on a busy machine: processor time, on one thread")
    args = parser.parse_args()
    folder = TARGET / f"workloads/formats-{args.scale}"
    folder.mkdir(parents=True, exist_ok=True)
    cores = sorted(os.sched_getaffinity(0))
    clock = processor_time if args.busy else time.perf_counter

    print("| file | MB | threads | peer | its MB/s | Twoport's MB/s |\n| --- | ---: | ---: | --- | ---: | ---: |")
    for name, write in workloads(args.scale).items():
        if not any(word in name for word in args.words):
            continue
        path = folder / name
        if not path.exists():
            write(folder / "partial")
            (folder / "partial").rename(path)
        (peer, read), megabytes = PEERS[path.suffix], path.stat().st_size / 1e6
        check(path, read(path))
        for threads in [1] if args.busy else sorted({1, len(cores)}):
            # Every thread of this process, since PyArrow's pools are running already.
            for task in os.listdir("/proc/self/task"):
                os.sched_setaffinity(int(task), cores[:threads])
            pa.set_cpu_count(threads)
            runs = [partial(read, path), partial(twoport, path, threads, "none")]
            # Two in a row, since a peer is fastest while its allocator still holds the last run's memory.
            times = [[min(seconds(run, clock) for _ in range(2)) for run in runs] for _ in range(args.rounds)]
            theirs, ours = map(min, zip(*times, strict=True))
            speeds = f"{megabytes / theirs:,.0f} | {megabytes / ours:,.0f} ({theirs / ours:.1f}x)"
            print(f"| {name} | {megabytes:,.0f} | {threads} | {peer} | {speeds} |", flush=True)


if __name__ == "__main__":
    main()
