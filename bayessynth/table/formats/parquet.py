"""Parquet files, which carry their own types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from bayessynth.errors import BayessynthError
from bayessynth.table.dialect import Dialect, Hints
from bayessynth.table.limits import check_size
from bayessynth.table.text.numbers import narrow

_DAY = "%Y-%m-%d"


def read(path: Path, hints: Hints) -> tuple[pd.DataFrame, Dialect]:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BayessynthError(f"Two columns are named {repeated[0]!r}.")
    frame = pd.DataFrame({name: _column(table[name], name) for name in names})
    days = {name: _DAY for name in names if pa.types.is_date(table[name].type)}
    return frame.set_axis(frame.index + 1), Dialect(".parquet", typed=True, date_formats=days)


def _column(values: pa.ChunkedArray, name: str) -> pd.Series:
    if pa.types.is_nested(values.type):
        raise BayessynthError(f"Column {name!r} holds lists or records, and a table needs single values.")
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string()).cast(pa.int64() if values.type.scale == 0 else pa.float64())
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
    column: pd.Series = values.to_pandas(
        date_as_object=False, types_mapper=nullable.get if values.null_count else None
    )
    return narrow(column) if column.dtype.kind in "iu" and values.null_count else column


def write(frame: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    columns = {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.remove_unused_categories()  # an unused label may name a real record
        columns[str(name)] = pa.array(column)
        if column.dtype.kind == "M" and dialect.date_formats.get(str(name)) == _DAY:
            columns[str(name)] = columns[str(name)].cast(pa.date32())
    pyarrow.parquet.write_table(pa.table(columns), path)
