"""Searches every byte of what is written, also inside its compressed parts, for real values and the seed."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet
import pytest
import xarray as xr

from bayessynth.table import write_table

SEED = 4815162342108
# The extremes, the runner-up, a lone negative, and some in the thick of the others.
PLANTED = [98765432.1234, 8765432.9876, 0.7319, -4321.8765, 12345.6789, 23456.7891, 34567.8912]


def unpacked(file):
    """A file's bytes, followed by those of each part that it may have compressed."""
    parts = [file.read_bytes()]
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            parts += map(archive.read, archive.namelist())
    if file.suffix == ".parquet":
        table = pyarrow.parquet.read_table(file).combine_chunks()
        parts += [bytes(each) for column in table.columns for each in column.chunk(0).buffers() if each]
    if h5py.is_hdf5(file):

        def add(_, node):
            if isinstance(node, h5py.Dataset):
                values = np.asarray(node[()])
                parts.append(str(values.tolist()).encode() if values.dtype == object else values.tobytes())

        with h5py.File(file) as stored:
            stored.visititems(add)
    return b"\0".join(parts)


def traces(value):
    """The value as text and as floats, also on the scale of the model."""
    texts = [repr(value), repr(value).replace(".", ",")]
    scales = [value, abs(value), np.log(abs(value))]
    floats = [np.array(each, order + "f8").tobytes() for each in scales for order in "<>"]
    return [*(text.encode(each) for text in texts for each in ("ascii", "utf-16-le")), *floats]


def found_in(files, values):
    content = b"\0".join(map(unpacked, files))
    # Four bytes recur by chance in a large file, so single precision is sought for the extremes only.
    singles = {value for value in PLANTED[:2] if np.float32(value).tobytes() in content}
    return singles | {value for value in values if any(trace in content for trace in traces(value))}


@pytest.fixture
def real(firms):
    table = firms.iloc[:, :4].assign(
        revenue=(firms.revenue.abs() + np.random.default_rng(1).random(400)).round(4)
    )
    table.loc[: len(PLANTED) - 1, "revenue"] = PLANTED
    table.to_csv("real.csv", index=False)
    return table


def test_no_real_value_and_no_seed_is_written(real, run):
    run(f"fit real.csv --target revenue --keep activity legal_form employees --seed {SEED} --out fit")
    formats = ["csv", "xlsx", "parquet", "dta", "sav"]
    for each in formats:
        run(f"sample fit -m 2 --seed {SEED} --format {each} --out release_{each}")
    released = list(Path().glob("release_*/*"))
    assert len(released) == 3 * len(formats)
    assert found_in([Path("fit"), *released], real.revenue.tolist()) == set()

    content = b"\0".join(map(unpacked, released))
    spellings = [f"{SEED}".encode(), f"{SEED:,}".encode(), f"{SEED:x}".encode(), *traces(float(SEED))]
    spellings += [SEED.to_bytes(8, order) for order in ("little", "big")]
    assert not [each for each in spellings if each in content]


@pytest.mark.parametrize("name", ["leak.csv", "leak.xlsx", "leak.parquet", "leak.dta", "leak.sav", "leak.nc"])
def test_the_search_finds_a_leak(real, name):
    if name == "leak.nc":
        packing = {"revenue": {"zlib": True, "shuffle": True}}
        xr.Dataset({"revenue": real.revenue}).to_netcdf(name, engine="h5netcdf", encoding=packing)
    else:
        write_table(real, name)
    assert found_in([Path(name)], PLANTED) == set(PLANTED)
