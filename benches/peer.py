"""One peer in a process of its own: `peer.py NAME FILE THREADS`.

For each line on standard input it reads the file with every type declared, and prints the seconds
that took and the rows it found. Start-up and imports are not timed.
"""

import os
import sys
import time
from collections.abc import Callable, Sized
from pathlib import Path

import pyarrow as pa
from pyarrow import csv
from workloads import COLUMNS

KINDS = ("integer", "float", "string", "timestamp", "boolean")


def arrow_table(path: Path) -> pa.Table:
    types = dict(zip(KINDS, (pa.int64(), pa.float64(), pa.string(), pa.timestamp("us"), pa.bool_()), strict=True))
    return csv.read_csv(
        path,
        read_options=csv.ReadOptions(use_threads=pa.cpu_count() > 1),
        # Looking for line breaks within quotes is slower, so it is on only where there are some.
        parse_options=csv.ParseOptions(newlines_in_values=path.name == "notes.csv"),
        convert_options=csv.ConvertOptions(
            column_types={name: types[kind] for name, kind in COLUMNS[path.name].items()}
        ),
    )


def with_pyarrow(path: Path, threads: int) -> Callable[[], Sized]:
    pa.set_cpu_count(threads)
    return lambda: arrow_table(path)


def with_polars(path: Path, threads: int) -> Callable[[], Sized]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    types = dict(zip(KINDS, (pl.Int64(), pl.Float64(), pl.String(), pl.Datetime("us"), pl.Boolean()), strict=True))
    schema = {name: types[kind] for name, kind in COLUMNS[path.name].items()}
    return lambda: pl.read_csv(path, schema=schema)


def with_duckdb(path: Path, threads: int) -> Callable[[], Sized]:
    """It counts each column, which converts every cell but spares it the export."""
    import duckdb

    types = dict(zip(KINDS, ("BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP", "BOOLEAN"), strict=True))
    columns = {name: types[kind] for name, kind in COLUMNS[path.name].items()}
    connection = duckdb.connect(config={"threads": threads})
    connection.execute("SET enable_progress_bar = false")
    query = "SELECT count(COLUMNS(*)) FROM read_csv(?, columns = ?, header = true, auto_detect = false)"
    return lambda: range(connection.execute(query, [str(path), columns]).fetchall()[0][0])


PEERS = {"Polars": with_polars, "DuckDB": with_duckdb, "PyArrow": with_pyarrow}

if __name__ == "__main__":
    read = PEERS[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    for _ in sys.stdin:
        started = time.perf_counter()
        rows = read()
        print(time.perf_counter() - started, len(rows), flush=True)
        del rows
