"""Every released format of saved fit must open whole. Run this file to add a fit in the current format."""

from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import bayessynth as bs
from bayessynth.synthesis.files.saved import FORMAT

FOLDER = Path(__file__).parent / "saved"
MONTHS = ["revenue_m01", "revenue_m02", "revenue_m03"]


def firms():
    return bs.example_firms().iloc[:200]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_saved_fit_still_draws_what_it_drew(version):
    path = FOLDER / f"format_{version}.bayessynth"
    fitted = bs.load(path)
    [copy] = fitted.sample(seed=2)
    pd.testing.assert_frame_equal(copy, pd.read_csv(path.with_suffix(".csv")), check_dtype=False, rtol=1e-3)
    assert fitted.columns["revenue"].diagnostics.ok
    assert "beta" in xr.load_datatree(path, engine="h5netcdf")["revenue/posterior"]
    assert fitted.with_data(firms()).columns["revenue"].model.observed_RVs


if __name__ == "__main__":
    model = bs.Gamlss(mu="log(employees) + re(legal_form)", sigma="1", nu="1", tau="1")
    methods = {"legal_form": bs.Cart(), "revenue": model, **dict.fromkeys(MONTHS, bs.Cart())}
    fitted = bs.fit(
        firms(), methods, keep=["employees"], rules=["revenue <= 5e6"], totals={"revenue": []}, seed=1
    )
    fitted.save(FOLDER / f"format_{FORMAT}.bayessynth")
    fitted.sample(seed=2)[0].to_csv(FOLDER / f"format_{FORMAT}.csv", index=False)
