"""Writes the files of `inbox` that are not plain text. It needs pandas and PyArrow."""

import struct
import zlib
from pathlib import Path

import pandas as pd

INBOX = Path(__file__).resolve().parent / "inbox"

oven = {
    "Batch": ["B0302-1", "B0302-2"],
    "Loaded": pd.to_datetime(["2026-03-02 06:30", "2026-03-02 07:45"]).tz_localize("Europe/Berlin"),
    "Soak": pd.to_timedelta(["45min", "50min"]),
    "Serials": [["004410021", "004410022"], ["007730410"]],
    "Zones °C": [{"front": 848.5, "rear": 851.0}, {"front": 849.0, "rear": 850.5}],
    "Firmware": ["4.2", "4.2"],
}
pd.DataFrame(oven).to_parquet(INBOX / "oven_0302.parquet")

lab = {
    "Serial": ["004410021", "004410022", "007730410"],
    "Hardness HRC": [58.5, None, 59.0],
    "Result": pd.Categorical(["PASS", "RETEST", "PASS"]),
}
pd.DataFrame(lab).set_index("Serial").to_pickle(INBOX / "lab_0302.pkl")


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


# A dark bore in a grey plate. Each line of a PNG starts with the number of its filter.
lines = (bytes([0, *(40 if abs(complex(x - 32, y - 32)) < 20 else 190 for x in range(64))]) for y in range(64))
header = struct.pack(">IIBBBBB", 64, 64, 8, 0, 0, 0, 0)
picture = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"".join(lines))) + chunk(b"IEND", b"")
(INBOX / "bore_004410023.png").write_bytes(b"\x89PNG\r\n\x1a\n" + picture)
