"""Reading a table from a file."""

from collections.abc import Mapping

import pandas as pd

from bayessynth.table.whole import PathLike


def read_table(path: PathLike, kinds: Mapping[str, str] | None = None) -> pd.DataFrame:
    return pd.read_csv(path)
