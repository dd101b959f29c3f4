"""Writes shifts.xls, the sample of a format that no Rust library writes. Needs xlwt."""

from datetime import date, datetime, time
from pathlib import Path

import xlwt

ROWS: list[list[object]] = [
    ["lot", "qty", "kg", "ok", "day", "at", "clock"],
    ["00417", 5, 2.5, True, date(2026, 1, 31), datetime(2026, 1, 31, 7), time(7, 30)],
    ["12", -3, 4, False, date(2026, 2, 1), datetime(2026, 2, 1), time(23, 59, 59)],
]
FORMATS: dict[type, str] = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm:ss"}

workbook = xlwt.Workbook()
workbook.dates_1904 = True
sheet = workbook.add_sheet("Shifts")
for row, cells in enumerate(ROWS):
    for column, cell in enumerate(cells):
        sheet.write(row, column, cell, xlwt.easyxf(num_format_str=FORMATS.get(type(cell), "General")))
workbook.save(Path(__file__).with_name("shifts.xls"))
