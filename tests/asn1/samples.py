"""Random values of a type that pycrate has compiled, each with the JSON that Twoport must give for it."""

import ipaddress
import random
from collections.abc import Callable
from typing import Any

from pycrate_asn1rt.asnobj import ASN1Obj
from pycrate_asn1rt.codecs import ASN1CodecBER

for check in ("_SAFE_VAL", "_SAFE_BND", "_SAFE_BNDTAB"):
    setattr(ASN1Obj, check, False)
ASN1Obj._SILENT = True

# pycrate's value, and Twoport's.
Sample = tuple[Any, Any]

ALPHABETS = {
    "NumericString": "0123456789 ",
    "UTF8String": 'aé"\\温😀',
    "BMPString": "aé温",
    "UniversalString": "aé温😀",
}
# A type lies within itself at most this often, so that none is cut off.
RECURSION = 3


def aliases(kind: ASN1Obj) -> list[str]:
    """The names that a type is defined through, from the inside out."""
    return [*aliases(kind._tr), kind._tr._name] if kind._typeref is not None and kind._tr is not None else []


def packed(digits: str, low_first: bool) -> bytes:
    digits += "f" * (len(digits) % 2)
    return bytes.fromhex(digits[::-1])[::-1] if low_first else bytes.fromhex(digits)


class Sampler:
    """`presence` gives the chance of an optional field, by its name and its depth."""

    def __init__(self, seed: int, presence: Callable[[str, int], float], converts: bool, is_extreme: bool) -> None:
        self.random, self.presence, self.converts, self.is_extreme = random.Random(seed), presence, converts, is_extreme
        self.open: list[object] = []

    def sample(self, kind: ASN1Obj) -> Sample:
        if kind.TYPE not in ("SEQUENCE", "SET", "CHOICE", "SEQUENCE OF", "SET OF"):
            return self.simple(kind)
        self.open.append(kind._cont)
        sample = self.items(kind) if kind.TYPE.endswith(" OF") else self.members(kind)
        self.open.pop()
        return sample

    def may_open(self, kind: ASN1Obj) -> bool:
        return sum(kind._cont is outer for outer in self.open) < RECURSION - 1

    def items(self, kind: ASN1Obj) -> Sample:
        count = self.random.randint(0 if self.is_extreme else 1, 3 if self.is_extreme else 2)
        items = [self.sample(kind._cont) for _ in range(count if self.may_open(kind._cont) else 0)]
        return [value for value, _ in items], [expected for _, expected in items]

    def members(self, kind: ASN1Obj) -> Sample:
        if kind.TYPE == "CHOICE":
            name = self.random.choice([name for name, member in kind._cont.items() if self.may_open(member)])
            value, json = self.sample(kind._cont[name])
            return (name, value), {name: json}
        values, expected = {}, {}
        for name, member in kind._cont.items():
            is_present = self.may_open(member) and self.random.random() < self.presence(name, len(self.open))
            if name in kind._root_mand or is_present:
                values[name], expected[name] = self.sample(member)
            elif member._def is not None:
                expected[name] = spelt(member, member._def)
        return values, expected

    def simple(self, kind: ASN1Obj) -> Sample:
        pick, below = self.random.choice, self.random.randrange
        value: Any
        if kind.TYPE == "OCTET STRING":
            value = self.random.randbytes(pick((0, 1, 5, 130, 300)) if self.is_extreme else pick((1, 2, 4, 8)))
            return (self.converts and self.conventional(aliases(kind))) or (value, value.hex())
        if kind.TYPE in ("OPEN_TYPE", "ANY"):
            value = self.random.randbytes(below(6))
            length = [0x84, 0, 0, 0, len(value)] if ASN1CodecBER.ENC_LLONG else [len(value)]
            return ("_unk_004", value), bytes([4, *length, *value]).hex()
        if kind.TYPE in ("UTCTime", "GeneralizedTime"):
            return self.time(kind.TYPE == "UTCTime")
        if kind.TYPE == "INTEGER":
            highest = kind._const_val.ub if kind._const_val else None
            bits = 64 if highest and highest >= 2**63 else pick((7, 15, 31, 63) if self.is_extreme else (7, 7, 15, 23))
            is_signed = self.is_extreme and not (
                kind._const_val and kind._const_val.lb is not None and kind._const_val.lb >= 0
            )
            value = below(-(2**bits) if is_signed else 0, 2**bits)
        elif kind.TYPE == "BIT STRING":
            length = below(1, 40)
            value = (below(2**length), length)
        elif kind.TYPE.endswith("String"):
            value = "".join(self.random.choices(ALPHABETS.get(kind.TYPE, "abcXYZ 019"), k=below(1, 20)))
        else:
            makers: dict[str, Callable[[], Any]] = {
                "BOOLEAN": lambda: below(2) == 1,
                "NULL": lambda: 0,
                "ENUMERATED": lambda: pick(list(kind._cont)),
                "REAL": lambda: (below(1, 2**53) * pick((1, -1)), 2, below(-200, 200)),
                "OBJECT IDENTIFIER": lambda: (*pick(((0, 4), (1, 39), (2, 999))), below(2**40), below(128)),
                "RELATIVE-OID": lambda: (below(2**20), below(128)),
            }
            value = makers[kind.TYPE]()
        return value, spelt(kind, value)

    def clock(self) -> list[str]:
        """Year, month, day, hour, minute and second, in two digits each."""
        return [
            f"{self.random.randint(*bounds):02}" for bounds in ((0, 49), (1, 12), (1, 28), (0, 23), (0, 59), (1, 59))
        ]

    def time(self, is_utc: bool) -> Sample:
        year, month, day, hour, minute, second = self.clock()
        json = f"20{year}-{month}-{day}T{hour}:{minute}:{second}Z"
        if is_utc:
            return (year, month, day, hour, minute, second, "Z"), json
        return (f"20{year}", month, day, hour, minute, second, None, "Z"), json

    def conventional(self, names: list[str]) -> Sample | None:
        digits = "".join(self.random.choices("0123456789", k=self.random.choice((11, 12, 15))))
        if "TBCD-STRING" in names or "BCDString" in names:
            return packed(digits, "TBCD-STRING" in names), digits
        if {"AsciiString", "NumberString", "HexString"} & {*names} or names[:1] == ["Currency"]:
            return digits.encode(), digits
        if "AddressString" in names or "BCDDirectoryNumber" in names:
            return b"\x91" + packed(digits, True), {"nature": 1, "plan": 1, "digits": digits}
        if "TimeStamp" in names:
            clock = self.clock()
            return bytes.fromhex("".join(clock)) + b"-\x03\x30", "20{}-{}-{}T{}:{}:{}-03:30".format(*clock)
        if "PLMN-Id" in names or "MCC-MNC" in names:
            third = self.random.choice(("", digits[5]))
            return packed(digits[:3] + (third or "f") + digits[3:5], True), digits[:5] + third
        if {"IPBinV4Address", "IPBinV6Address", "GSN-Address"} & {*names}:
            address = ipaddress.ip_address(self.random.randbytes(16 if "IPBinV6Address" in names else 4))
            return b"\x04" * ("GSN-Address" in names) + address.packed, str(address)
        return None


def spelt(kind: ASN1Obj, value: Any) -> Any:
    """The JSON for a value that is not converted by a convention."""
    spellings: dict[str, Callable[[], Any]] = {
        "NULL": lambda: True,
        "OCTET STRING": lambda: value.hex(),
        "BIT STRING": lambda: f"{value[0]:0{value[1]}b}" if value[1] else "",
        "REAL": lambda: value[0] * float(value[1]) ** value[2],
        "OBJECT IDENTIFIER": lambda: ".".join(map(str, value)),
        "RELATIVE-OID": lambda: ".".join(map(str, value)),
        "CHOICE": lambda: {value[0]: spelt(kind._cont[value[0]], value[1])},
        "SEQUENCE": lambda: {name: spelt(kind._cont[name], member) for name, member in value.items()},
        "SEQUENCE OF": lambda: [spelt(kind._cont, item) for item in value],
    }
    return spellings.get(kind.TYPE, lambda: value)()
