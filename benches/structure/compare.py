"""calls.bin to Arrow beside a vectorised NumPy reader that builds the same columns, on one core.

NumPy is timed inside a warm process, whole and in blocks that fit the cache, and checks no digit.
Twoport is timed as a whole process. They run in turns, and the best run of each counts.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RECORD = np.dtype(
    [
        *[("kind", "u1"), ("cause", "u1"), ("duration", ">u2"), ("record_id", ">u4")],
        *[
            ("imsi", "u1", 8),
            ("calling", "u1", 6),
            ("called", "u1", 6),
            ("start", ">u4"),
            ("area", ">u2"),
            ("cell", ">u2"),
        ],
        *[("bytes_up", ">u8"), ("bytes_down", ">u8"), ("charge", ">f4"), ("trunk", "u1", 8)],
    ]
)
# A byte of TBCD as its two characters.
PAIRS = np.array([(0x30 + (byte & 15)) | (0x30 + (byte >> 4)) << 8 for byte in range(256)], "<u2")


def strings(characters: Any, padding: int) -> pa.Array:
    """A row of bytes a value, without the padding at its end."""
    lengths = np.strings.str_len(
        np.strings.rstrip(characters.view(f"S{characters.shape[1]}").ravel(), bytes([padding]))
    )
    if lengths.min() == lengths.max():
        values = np.ascontiguousarray(characters[:, : lengths[0]])
    else:
        values = characters[np.arange(characters.shape[1]) < lengths[:, None]]
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return pa.StringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pa.py_buffer(values))


def column(name: str, values: Any) -> pa.Array:
    if name == "trunk":
        return strings(np.ascontiguousarray(values), ord(" "))
    if values.ndim == 2:
        return strings(PAIRS.take(values).view(np.uint8), 0x3F)
    if name == "start":
        return pa.array(values.astype(np.int64) * 1_000_000, pa.timestamp("us", "+00:00"))
    return pa.array(
        values.astype({"charge": np.float32, "bytes_up": np.uint64, "bytes_down": np.uint64}.get(name, np.int64))
    )


def with_numpy(path: Path, block: int) -> pa.Table:
    batches = []
    with path.open("rb") as file:
        while len(records := np.fromfile(file, RECORD, block)):
            batches.append(pa.record_batch({name: column(name, records[name]) for name in RECORD.names or ()}))
    return pa.Table.from_batches(batches)


def with_twoport(path: Path, output: str) -> bytes:
    command = [str(ROOT / "target/release/twoport"), "read", str(path), f"--config={HERE / 'calls.toml'}"]
    return subprocess.run([*command, "--threads=1", f"--format={output}"], capture_output=True, check=True).stdout


def seconds(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="of the file's size")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    path = ROOT / f"target/workloads/{args.seed}-{args.scale}/calls.bin"
    if not path.exists():
        generate = [sys.executable, str(HERE.parent / "generate"), str(path.parent), path.name]
        subprocess.run([*generate, f"--seed={args.seed}", f"--scale={args.scale}"], stdout=sys.stderr, check=True)
    if not pa.ipc.open_file(with_twoport(path, "arrow")).read_all().equals(with_numpy(path, -1)):
        sys.exit(f"{path}: Twoport and NumPy disagree")

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    runs: dict[str, Callable[[], object]] = {
        "NumPy, whole": partial(with_numpy, path, -1),
        "NumPy, 16,384 records at a time": partial(with_numpy, path, 1 << 14),
        "Twoport": partial(with_twoport, path, "none"),
    }
    times = [{name: seconds(run) for name, run in runs.items()} for _ in range(args.rounds)]
    best = {name: min(each[name] for each in times) for name in runs}
    print("| reader | records/s | Twoport's ratio |\n| --- | ---: | ---: |")
    for name, taken in best.items():
        print(f"| {name} | {path.stat().st_size / RECORD.itemsize / taken:,.0f} | {taken / best['Twoport']:.1f}x |")


if __name__ == "__main__":
    main()
