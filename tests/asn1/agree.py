"""Random values, encoded by pycrate in several forms of BER, must come out of Twoport as they went in.

`features.asn` is always checked; 3GPP's charging records and TAP are if their grammars are given.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from compiled import compiled
from pycrate_asn1rt.asnobj import ASN1Obj
from pycrate_asn1rt.codecs import ASN1CodecBER
from samples import Sampler

FEATURES = Path(__file__).resolve().parent / "features.asn"
# Shortest lengths; indefinite lengths and strings in segments; lengths of four bytes.
FORMS: list[dict[str, Any]] = [
    {"ENC_LUNDEF": False, "ENC_LLONG": 0, "ENC_OSTR_FRAG": 0, "ENC_BSTR_FRAG": 0},
    {"ENC_LUNDEF": True, "ENC_LLONG": 0, "ENC_OSTR_FRAG": 3, "ENC_BSTR_FRAG": 2},
    {"ENC_LUNDEF": False, "ENC_LLONG": 4, "ENC_OSTR_FRAG": 0, "ENC_BSTR_FRAG": 0},
]


def difference(found: Any, expected: Any, path: str) -> str | None:
    if isinstance(found, dict) and isinstance(expected, dict):
        inner = [(found.get(key), expected.get(key), f"{path}.{key}") for key in {**expected, **found}]
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        inner = [(*pair, f"{path}[{index}]") for index, pair in enumerate(zip(found, expected, strict=True))]
    else:
        is_same = found == expected and isinstance(found, bool) == isinstance(expected, bool)
        return None if is_same else f"{path}: found {found!r:.300}, expected {expected!r:.300}"
    return next(filter(None, (difference(*each) for each in inner)), None)


def check(args: argparse.Namespace, grammar: Path, root: ASN1Obj, converts: bool) -> bool:
    sampler = Sampler(args.seed, lambda _, depth: 0.6 if depth < 4 else 0.35, converts, is_extreme=True)
    encoded, expected = bytearray(), []
    for number in range(args.count):
        for setting, choice in FORMS[number % len(FORMS)].items():
            setattr(ASN1CodecBER, setting, choice)
        value, record = sampler.sample(root)
        encoded += root.to_ber(value)
        expected.append(record)
    options = [f"grammar={grammar}", f"root_type={root._name}", f"octet_strings={'auto' if converts else 'hex'}"]
    command = [args.twoport, "read", "-", "--reader=asn1", *(f"--set={option}" for option in options)]
    done = subprocess.run(command, input=encoded, capture_output=True, check=False)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    fault = done.stderr.decode() if done.returncode else difference(found, expected, "")
    print(f"{root._name}, {options[-1]}: {args.count} values, {len(encoded)} bytes: {fault or 'the same'}")
    return not fault


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twoport")
    parser.add_argument("--cdr", type=Path, help="the modules of 3GPP TS 32.298, release 16")
    parser.add_argument("--tap", type=Path, help="the grammar of TAP 3.12")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300)
    args = parser.parse_args()
    roots = [(FEATURES, "Everything"), (args.tap, "DataInterChange")]
    roots += [(args.cdr, name) for name in ("GPRSRecord", "CHFRecord", "IMSRecord")]
    kinds = [(grammar, compiled(grammar, name)) for grammar, name in roots if grammar]
    outcomes = [check(args, grammar, root, converts) for grammar, root in kinds for converts in (False, True)]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
