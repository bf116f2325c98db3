"""Sizes past which a job is refused at once, far above any survey or business register."""

from bayessynth.errors import BayessynthError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_LEVELS = 20_000
MAX_COPIES = 1_000
MAX_SHEET_ROWS = 1_048_575


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise BayessynthError(f"The table has {rows:,} rows, and the limit is {MAX_ROWS:,}.")
    if columns > MAX_COLUMNS:
        raise BayessynthError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def check_sheet(rows: int) -> None:
    if rows > MAX_SHEET_ROWS:
        raise BayessynthError(f"A sheet holds {MAX_SHEET_ROWS:,} rows, not {rows:,}. Use CSV or Parquet.")
