"""BER to Arrow beside asn1c's decode alone, on one core, in records a second.

asn1c is compiled with `-O3 -flto`, has the file in memory, and only decodes and frees. Twoport is
timed as a whole process, with its grammar to load and its default conversions. They run in turns,
and the best run of each counts. TAP and 3GPP records are timed if their grammars are given.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests/asn1"))

from compiled import compiled  # noqa: E402
from flatten import flattened  # noqa: E402
from pycrate_asn1rt.asnobj import ASN1Obj  # noqa: E402
from samples import Sampler  # noqa: E402

DISTINCT_RECORDS = 5000
# A transfer batch and its list of calls, both of indefinite length.
TAP_OPENING, TAP_CLOSING = b"\x61\x80\x63\x80", bytes(4)


@dataclass
class Workload:
    path: Path
    options: list[str]
    # What asn1c compiles, and its name for a record.
    peer_grammar: str
    peer_type: str
    envelope: tuple[bytes, bytes] = field(default=(b"", b""))


def write_records(
    path: Path, kind: ASN1Obj, args: argparse.Namespace, envelope: tuple[bytes, bytes], always: float
) -> None:
    """As a network writes them: of the optional fields, some `always`, a tenth at times, and the rest never."""

    def presence(name: str, _: int) -> float:
        lot = random.Random(f"{args.seed} {name}").random()
        return 1 if lot < always else 0.3 if lot < always + 0.1 else 0

    if not path.exists():
        sampler = Sampler(args.seed, presence, converts=True, is_extreme=False)
        records = b"".join(kind.to_ber(sampler.sample(kind)[0]) for _ in range(DISTINCT_RECORDS))
        path.write_bytes(envelope[0] + records * int(100e6 * args.scale / len(records) + 1) + envelope[1])


def workloads(folder: Path, args: argparse.Namespace) -> list[Workload]:
    if not (folder / "calls.ber").exists():
        generate = [sys.executable, str(HERE.parent / "generate"), str(folder), "calls.ber"]
        subprocess.run([*generate, f"--seed={args.seed}", f"--scale={args.scale}"], stdout=sys.stderr, check=True)
    calls = HERE / "calls.asn"
    found = [Workload(folder / "calls.ber", [f"grammar={calls}"], calls.read_text(), "CallRecord")]
    if args.tap:
        kind, envelope = compiled(args.tap, "CallEventDetail"), (TAP_OPENING, TAP_CLOSING)
        write_records(folder / "batch.tap", kind, args, envelope, always=0.7)
        options = [f"grammar={args.tap}", "record_path=transferBatch.callEventDetails"]
        found.append(
            Workload(folder / "batch.tap", options, args.tap.read_text("latin-1"), "CallEventDetail", envelope)
        )
    for name in ("GPRSRecord", "CHFRecord", "IMSRecord") if args.cdr else ():
        kind, path = compiled(args.cdr, name), folder / f"{name}.ber"
        write_records(path, kind, args, (b"", b""), always=0.25)
        found.append(Workload(path, [f"grammar={args.cdr}", f"root_type={name}"], flattened(kind), "Record"))
    return found


def built_peer(workload: Workload) -> Path:
    folder = ROOT / "target/asn1c" / workload.path.stem
    if not (folder / "peer").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "grammar.asn").write_text(workload.peer_grammar)
        subprocess.run(["asn1c", "-fcompound-names", "grammar.asn"], cwd=folder, capture_output=True, check=True)
        sources = [str(path) for path in folder.glob("*.c") if path.name != "converter-sample.c"]
        flags = ["-O3", "-flto=auto", "-w", "-I.", f"-DRECORD=asn_DEF_{workload.peer_type}"]
        subprocess.run(["cc", *flags, str(HERE / "peer.c"), *sources, "-lm", "-o", "peer"], cwd=folder, check=True)
    return folder / "peer"


def time_both(workload: Workload, peer: Path) -> tuple[int, float, float]:
    (opening, closing), size = workload.envelope, workload.path.stat().st_size
    command = [str(peer), str(workload.path), str(len(opening)), str(size - len(closing))]
    peer_seconds, records = subprocess.run(command, capture_output=True, check=True).stdout.split()
    command = [str(ROOT / "target/release/twoport"), "read", str(workload.path), "--threads=1", "--format=none"]
    command += ["--metrics=/dev/stdout", *(f"--set={option}" for option in workload.options)]
    started = time.perf_counter()
    metrics = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = time.perf_counter() - started
    if (metrics["parsed"], metrics["details"]["unknownElements"], metrics["details"]["unfitValues"]) != (
        int(records),
        0,
        0,
    ):
        sys.exit(f"{workload.path}: asn1c found {int(records)} records, and Twoport {metrics}")
    return int(records), float(peer_seconds), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cdr", type=Path, help="the modules of 3GPP TS 32.298, release 16")
    parser.add_argument("--tap", type=Path, help="the file with the grammar of TAP 3.12")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="of the files' sizes")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    folder = ROOT / f"target/workloads/{args.seed}-{args.scale}"
    prepared = [(workload, built_peer(workload)) for workload in workloads(folder, args)]
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("| file | bytes a record | asn1c | Twoport | ratio |\n| --- | ---: | ---: | ---: | ---: |")
    for workload, peer in prepared:
        records, theirs, ours = map(min, zip(*(time_both(workload, peer) for _ in range(args.rounds)), strict=True))
        rates = f"{records / theirs:,.0f} | {records / ours:,.0f} | {theirs / ours:.1f}x"
        print(f"| {workload.path.name} | {workload.path.stat().st_size / records:,.0f} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
