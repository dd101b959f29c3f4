"""Writes the files in `inbox`. Every number in them is made up, in ranges that are kept for tests."""

from pathlib import Path

INBOX = Path(__file__).resolve().parent / "inbox"


def element(tag: int, *contents: bytes) -> bytes:
    body = b"".join(contents)
    return bytes([tag, len(body), *body]) if len(body) < 0x80 else bytes([tag, 0x80, *body, 0, 0])


def integer(tag: int, value: int) -> bytes:
    return element(tag, value.to_bytes(value.bit_length() // 8 + 1))


def bcd(digits: str, size: int) -> bytes:
    return bytes.fromhex(digits.ljust(2 * size, "f"))


def tbcd(digits: str) -> bytes:
    return bytes(byte >> 4 | byte << 4 & 0xF0 for byte in bcd(digits, (len(digits) + 1) // 2))


def common(subscriber: int, clock: str) -> bytes:
    return element(0x80, tbcd(f"00101{subscriber:010}")) + element(0x82, bcd(f"260302{clock}", 6), b"+\x01\x00")


def voice(subscriber: int, clock: str, *more: bytes) -> bytes:
    return element(0xAA, common(subscriber, clock), element(0x81, b"\x91", tbcd("447700900123")), *more)


def data(subscriber: int, clock: str, *volumes: tuple[int, int]) -> bytes:
    items = (element(0x30, integer(0x80, up), integer(0x81, down)) for up, down in volumes)
    return element(
        0xAB, common(subscriber, clock), element(0x85, bytes([192, 0, 2, subscriber])), element(0xA6, *items)
    )


def call_file(switch: str, *calls: bytes) -> bytes:
    header = element(0xA0, element(0x80, switch.encode()), integer(0x81, 1))
    return element(0x61, header, element(0xA1, *calls), element(0xA2, integer(0x80, len(calls))))


def fixed_call(clock: str, seconds: int, charge: str) -> bytes:
    numbers = bcd("01632960001", 6) + bcd("02079460002", 6)
    return b"\xc1" + numbers + bcd(f"260302{clock}", 6) + seconds.to_bytes(3) + bytes.fromhex(charge)


FILES = {
    "msc1_0001.ber": call_file(
        "MSC1",
        voice(1, "081500", integer(0x83, 62)),
        data(2, "081642", (1200, 48000), (300, 9100)),
        # With a vendor's own field.
        voice(3, "081903", integer(0x83, 0), integer(0x84, 1), element(0x9E, b"\xca\xfe")),
    ),
    # The first call lacks its seconds.
    "msc2_0001.ber": call_file("MSC2", voice(4, "082011"), voice(5, "082259", integer(0x83, 415))),
    # The second call's charge has a digit that is none.
    "pstn1_0001.bin": b"\xf0"
    + "NORTH ".encode("cp037")
    + fixed_call("080102", 95, "0000475c")
    + fixed_call("080544", 30, "00001a0c")
    + fixed_call("081130", 1260, "0006300c")
    + b"\xf9\x00\x03",
    "smsc1_0001.csv": b"SMS,001010000000001,2026-03-02 08:20:00,1\n"
    b"MMS,001010000000002,2026-03-02 08:21:30,48213,image/jpeg\n"
    b"SMS,001010000000003,2026-03-02 08:21:44,3\n"
    b"TRL,3\n",
}

if __name__ == "__main__":
    for name, contents in FILES.items():
        (INBOX / name).write_bytes(contents)
