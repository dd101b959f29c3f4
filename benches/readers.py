"""Times each reader through each interface, as whole processes with default settings.

    python3 benches/readers.py [--brokers HOSTS] [--tap GRAMMAR]

It takes the files that the other benchmarks have left under target/workloads, and 5 GB more.
"""

import argparse
import json
import os
import shutil
import time
import tomllib
from pathlib import Path

from pipeline import HERE, WORK, timed

WORKLOADS = HERE.parent / "target/workloads"
LINE = r"/^(?<at>\S+) (?<level>[A-Z]+) \[(?<station>[^\]]+)\] (?<text>.*)$/"


def parsers(tap: Path | None) -> dict[str, dict[str, object]]:
    found: dict[str, dict[str, object]] = {
        "calls.ber": {"parser_type": "asn1", "grammar": str(HERE / "asn1/calls.asn")},
        "calls.bin": {"parser_type": "structure", **tomllib.loads((HERE / "structure/calls.toml").read_text())},
        "parts-*.xlsx": {"parser_type": "excel"},
        "calls.parquet": {"parser_type": "parquet"},
        "calls.pkl": {"parser_type": "pickle"},
        "meters.xml": {"parser_type": "green_button_xml"},
        "parts.csv": {"parser_type": "tabular", "headersOnFirstRow": True},
        "press.log": {"parser_type": "lines", "transforms": [{"type": "parse", "map": {"line": LINE}}]},
    }
    if tap:
        path = "transferBatch.callEventDetails"
        found["batch.tap"] = {"parser_type": "asn1", "grammar": str(tap.resolve()), "record_path": path}
    return found


def pipeline(keys: dict[str, object], brokers: str | None) -> Path:
    name = f"bench-{time.time_ns()}"
    output = {"brokers": brokers} if brokers else {"dir": "out"}
    inputs = [{"path": "inbox", "settle": 0}]
    path = WORK / f"{name}.json"
    path.write_text(json.dumps({"name": name, "inputs": inputs, "parsers": [keys], "output": output}))
    return path


def row(path: Path, keys: dict[str, object], brokers: str | None) -> str:
    shutil.rmtree(WORK, ignore_errors=True)
    (WORK / "inbox").mkdir(parents=True)
    os.link(path, WORK / "inbox" / path.name)
    folder, metrics = pipeline(keys, None), WORK / "metrics.json"
    runs = [timed("read", path, "--config", folder, "--metrics", metrics), timed("run", folder, "--once")]
    if brokers:
        kafka = pipeline(keys, brokers)
        runs += [timed("run", kafka, "--once"), timed("consume", kafka, "--until-end")]
    records = json.loads(metrics.read_text())["emitted"]
    rates = " | ".join(f"{records / seconds / 1000:,.0f}" for seconds, _ in runs)
    return f"| {keys['parser_type']}, {path.name} | {rates} | {max(memory for _, memory in runs):.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--brokers")
    parser.add_argument("--tap", type=Path, help="the file with the grammar of TAP 3.12")
    args = parser.parse_args()
    jobs = ["`read`", "`run` to a folder", *(["`run` to Kafka", "`consume`"] if args.brokers else []), "peak MiB"]
    print(f"| reader and file | {' | '.join(jobs)} |\n| --- |{' ---: |' * len(jobs)}")
    for pattern, keys in parsers(args.tap).items():
        for path in sorted(WORKLOADS.rglob(pattern))[:1]:
            print(row(path, keys, args.brokers), flush=True)
    shutil.rmtree(WORK, ignore_errors=True)


if __name__ == "__main__":
    main()
