"""Twoport must read the test files of Cobrix (AbsaOSS/cobrix, Apache-2.0) as Cobrix does.

FOLDER has `cobrix-NAME/data/FILE` and `cobrix-NAME/expected.json` for each `NAME.toml` here.
"""

import argparse
import json
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

# Cobrix adds these, and shows the bytes of a REDEFINES in each of their readings.
ADDED = re.compile(r"File_Id|Record_Id|Record_Byte_Length|Seg_Id\d|_kind|COMPANY_ID_STR|ACCOUNT_TYPE_X")
OTHER_READINGS = {
    "company": re.compile("CONTACTS|TAXPAYER_NUM"),
    "company by number": re.compile("CONTACTS|TAXPAYER_STR"),
    "contact": re.compile("STATIC_DETAILS"),
}


def comparable(value: Any, other_readings: re.Pattern[str] | None) -> Any:
    """Cobrix writes decimals as text, and empty text where Twoport has null."""
    if isinstance(value, list):
        return [comparable(item, other_readings) for item in value]
    if isinstance(value, dict):
        is_left_out = [pattern.fullmatch for pattern in (ADDED, other_readings) if pattern]
        kept = {
            key: item
            for key, item in value.items()
            if item not in ("", None) and not any(each(key) for each in is_left_out)
        }
        return {key: comparable(item, other_readings) for key, item in kept.items()}
    return str(value) if isinstance(value, Decimal) else value


def check(twoport: str, layout: Path, folder: Path) -> bool:
    ((name, expected),) = json.loads((folder / "expected.json").read_text()).items()
    done = subprocess.run(
        [twoport, "read", folder / "data" / name, "--config", layout], stdout=subprocess.PIPE, check=True
    )
    found = [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]
    if "SORTED" in expected["note"]:
        found.sort(key=lambda record: (record["COMPANY_ID"], record["AMOUNT"]))
    # Only the first records of a long file are given.
    for record, wanted in zip(found, expected["records"], strict=False):
        others = OTHER_READINGS.get(record["_kind"]) if layout.stem == "rdw-be" else None
        if comparable(record, others) != comparable(wanted, others):
            print(f"{name}: found {record}, expected {wanted}")
            return False
    given = len(expected["records"])
    print(f"{name}: {len(found)} records of {expected['record_count']}; the {given} that are given are the same")
    return len(found) == int(expected["record_count"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twoport")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    layouts = sorted(Path(__file__).parent.glob("*.toml"))
    sys.exit(not all([check(args.twoport, layout, args.folder / f"cobrix-{layout.stem}") for layout in layouts]))
