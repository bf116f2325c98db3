"""Tables in and out of files, and the kinds of their columns."""

from bayessynth.table.columns import decimals, match_columns
from bayessynth.table.dialect import Dialect
from bayessynth.table.example import example_firms
from bayessynth.table.files import read_like, read_table, write_table
from bayessynth.table.kinds import MISSING_LEVEL, NUMBERS, Kind, infer_kinds
from bayessynth.table.limits import MAX_COLUMNS, MAX_COPIES, MAX_LEVELS, MAX_ROWS, check_size
from bayessynth.table.whole import check_writable, whole_file, whole_folder

__all__ = [
    "MAX_COLUMNS",
    "MAX_COPIES",
    "MAX_LEVELS",
    "MAX_ROWS",
    "MISSING_LEVEL",
    "NUMBERS",
    "Dialect",
    "Kind",
    "check_size",
    "check_writable",
    "decimals",
    "example_firms",
    "infer_kinds",
    "match_columns",
    "read_like",
    "read_table",
    "whole_file",
    "whole_folder",
    "write_table",
]
