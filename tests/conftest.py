from pathlib import Path

import pandas as pd
import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_table():
    """Reads one of the real tables, which cannot be distributed with the project."""

    def read(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"the real table {name} is not beside this checkout")
        return pd.read_csv(SHARED_DATA / name)

    return read
