"""Times each way of running Twoport, as whole processes, with the peak memory of each.

    python3 benches/pipeline.py [--brokers HOSTS]

It needs a release build, and 5 GB under target/. With brokers, it makes topics named bench-….
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TWOPORT = HERE.parent / "target/release/twoport"
WORK = HERE.parent / "target/pipeline-bench"


def timed(*args: str | Path) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    started = time.perf_counter()
    process = subprocess.Popen([TWOPORT, *args], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status != 0:
        sys.exit(f"twoport {args} failed")
    return seconds, usage.ru_maxrss / 1024


def measure(label: str, count: int, unit: str, *args: str | Path) -> None:
    seconds, memory = timed(*args)
    rate = f"{count / seconds:,.0f} {unit}/s" if count > 1 else ""
    print(f"| {label} | {seconds:.3f} s | {rate} | {memory:.0f} MiB |", flush=True)


def small_files(folder: Path, calls: Path, count: int) -> None:
    folder.mkdir()
    with calls.open() as rows:
        header = next(rows)
        for number in range(count):
            (folder / f"{number}.csv").write_text(header + "".join(next(rows) for _ in range(20)))


def repeated(path: Path, calls: Path, times: int) -> None:
    with path.open("wb") as out:
        for number in range(times):
            with calls.open("rb") as rows:
                if number:
                    rows.readline()
                shutil.copyfileobj(rows, out)


def pipeline(inbox: str, brokers: str | None) -> Path:
    name = f"bench-{inbox}-{time.time_ns()}"
    output = {"brokers": brokers} if brokers else {"dir": name}
    keys = {"name": name, "inputs": [{"path": inbox}], "parsers": [{"parser_type": "csv"}], "output": output}
    path = WORK / f"{name}.json"
    path.write_text(json.dumps(keys))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--brokers")
    brokers = parser.parse_args().brokers
    shutil.rmtree(WORK, ignore_errors=True)
    generate: list[str | Path] = [sys.executable, HERE / "generate", WORK / "large", "--seed=2", "calls.csv"]
    subprocess.run(generate, stdout=sys.stderr, check=True)
    calls, huge, records = WORK / "large/calls.csv", WORK / "huge.csv", 2_000_000
    repeated(huge, calls, 11)
    for inbox, count in (("tiny", 1), ("small", 10_000), ("many", 100_000)):
        small_files(WORK / inbox, calls, count)
    os.sync()
    time.sleep(2)  # Until the files have settled.

    print("| job | time | rate | peak memory |\n| --- | ---: | ---: | ---: |")
    measure("`read`, one file of 20 rows", 1, "", "read", WORK / "tiny/0.csv")
    measure("`read`, 10,000 files of 20 rows", 10_000, "files", "read", *sorted((WORK / "small").iterdir()))
    for form in ("none", "jsonl", "arrow", "csv", "parquet"):
        measure(f"`read --format {form}`, calls.csv", records, "records", "read", calls, "--format", form)
    measure(f"`read`, {huge.stat().st_size / 1e9:.1f} GB", 11 * records, "records", "read", huge)
    for output, hosts in [("a folder", None), *([("Kafka", brokers)] if brokers else [])]:
        measure(f"`run` to {output}, one file of 20 rows", 1, "", "run", pipeline("tiny", hosts), "--once")
        measure(
            f"`run` to {output}, 10,000 files of 20 rows", 10_000, "files", "run", pipeline("small", hosts), "--once"
        )
        many, large = pipeline("many", hosts), pipeline("large", hosts)
        measure(f"`run` to {output}, 100,000 files of 20 rows", 100_000, "files", "run", many, "--once")
        measure("the same again, with nothing new", 100_000, "files", "run", many, "--once")
        measure(f"`run` to {output}, calls.csv", records, "records", "run", large, "--once")
        measure(f"`consume` from {output}", records, "records", "consume", large, "--until-end")
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
