"""The CSV files that `generate` writes, and the type of each of their columns."""

COLUMNS: dict[str, dict[str, str]] = {
    "calls.csv": {
        "record_id": "integer",
        "kind": "string",
        "imsi": "string",
        "imei": "string",
        "calling": "string",
        "called": "string",
        "start_time": "timestamp",
        "duration_s": "integer",
        "cell_id": "integer",
        "area": "integer",
        "bytes_up": "integer",
        "bytes_down": "integer",
        "charge": "float",
        "currency": "string",
        "cause": "string",
        "roaming": "boolean",
    },
    "sensors.csv": {"time": "timestamp", **{f"sensor_{n}": "float" for n in range(48)}},
    "notes.csv": {"id": "integer", "serial": "string", "result": "string", "note": "string"},
}
