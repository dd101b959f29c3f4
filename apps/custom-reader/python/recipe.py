"""A reader for Twoport: each `key = value` under a `[section]` is a record."""

import json
import os
import sys


def main() -> None:
    comment = json.loads(os.environ["TWOPORT_OPTIONS"])["comment"]
    section = None
    # Text that is not UTF-8 raises an error, which fails the file.
    for number, raw in enumerate(sys.stdin.buffer, 1):
        line = raw.decode("utf-8-sig").strip()
        if not line or line.startswith(comment):
            continue
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif equals:
            print(json.dumps({"section": section, "key": key.strip(), "value": value.strip()}))
        else:
            why = {"code": "syntax", "message": "expected key = value", "raw": line, "line": number}
            print(json.dumps({"_invalid": why}))


if __name__ == "__main__":
    main()
