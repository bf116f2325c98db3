import dataclasses
import json
import stat
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayessynth import BayessynthError
from bayessynth.gamlss.fitted import FittedGamlss
from bayessynth.rules import Rulebook
from bayessynth.synthesis.files import object_graph, saved
from bayessynth.synthesis.files.saved import load, save
from bayessynth.table import Kind
from bayessynth.transform import Transform


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.bayessynth"


def round_trip(value, path):
    save(value, path)
    return load(path)


def posterior():
    draws = np.random.default_rng(0).normal(size=(2, 50, 2))
    group = xr.Dataset({"mu": (("chain", "draw", "level"), draws)}, {"level": ["ž", "b"]}, {"tuned": True})
    return xr.DataTree.from_dict({"posterior": group})


def test_plain_values_keep_their_types(path):
    value = {"a": (1, 2.5, None, True, "ž", [np.inf]), 3: Kind.AMOUNT, "big": 2**127, "on": date(2020, 1, 2)}
    value |= {
        "scalar": np.float32(0.1),
        "at": pd.Timestamp("2020-01-02 03:04"),
        "own": Transform("asinh", 10.0),
    }
    assert repr(round_trip(value, path)) == repr(value)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u8", "?", "U3", "M8[D]", "O"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 2)])
def test_arrays(path, dtype, shape):
    array = np.arange(int(np.prod(shape))).astype(dtype).reshape(shape).T
    np.testing.assert_array_equal(round_trip(array, path), array, strict=True)


@pytest.mark.parametrize("cut", [np.s_[:, :], np.s_[:0, :], np.s_[:, :0], np.s_[[2, 0], :]])
def test_frames_keep_their_dtypes(path, cut):
    frame = pd.DataFrame(
        {
            "text": ["0111", None, "NA"],
            "category": pd.Categorical(["b", None, "b"], ["z", "b"]),
            "ordered": pd.Categorical([3, 1, 1], [3, 2, 1], ordered=True),
            "nullable": pd.array([2**60 + 1, None, 0], dtype="Int64"),
            "flag": [True, False, True],
            "maybe": pd.array([True, None, False]),
            "day": pd.to_datetime(["2020-01-01", None, "1900-05-06"]).as_unit("s"),
            "zoned": pd.date_range("2020-01-01", periods=3, tz="Europe/Vilnius"),
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "mixed": pd.Series([1, "a", np.nan], dtype=object),
            7: np.float32([0.1, np.nan, 2]),
        }
    ).iloc[cut]
    frame.attrs = {"scale": Transform("log")}
    loaded = round_trip(frame, path)
    pd.testing.assert_frame_equal(loaded, frame, check_column_type=False)
    assert loaded.attrs == frame.attrs


def test_a_rulebook_and_shared_objects_survive(path):
    table = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "t": [4.0, 6.0], "g": ["x", "y"]})
    book = Rulebook.build(["t = a + b", 'if g == "x" then a is not missing'], table, ["a", "b", "t"], ["g"])
    first, second = round_trip((book, book), path)
    assert first == book
    assert first is second


def test_a_posterior_opens_in_plain_arviz(path):
    import arviz as az

    loaded = round_trip({"net/gross": posterior(), "net gross": posterior()}, path)
    assert loaded["net/gross"].equals(posterior())
    assert list(az.summary(az.from_netcdf(path)["net_gross_2"]).index) == ["mu[ž]", "mu[b]"]


def test_confidential_fields_are_not_written(path):
    secret = np.array([123456.789])
    blank = dict.fromkeys(field.name for field in dataclasses.fields(FittedGamlss))
    assert round_trip(FittedGamlss(**blank | {"data": secret}), path).data is None
    assert secret.tobytes() not in path.read_bytes()
    save(secret, path)
    assert secret.tobytes() in path.read_bytes()


def test_the_file_is_private_repeatable_and_names_no_module(path):
    path.write_text("an earlier file that anyone could read")
    save((Transform("log"), posterior()), path)
    first = path.read_bytes()
    save((Transform("log"), posterior()), path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.read_bytes() == first
    assert b"bayessynth.transform" not in first


def test_a_users_own_method_is_refused_and_the_earlier_file_stays(path):
    @dataclasses.dataclass
    class Mine:
        mean: float

    save(1, path)
    for value, name in ((Mine(1.0), "Mine"), (len, "function")):
        with pytest.raises(BayessynthError, match=f"cannot be saved.*{name}"):
            save({"revenue": value}, path)
    assert load(path) == 1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-200], "cut short"),
        (lambda data: b"", "not a saved"),
        (lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:], "damaged"),
        (lambda data: data.replace(b"format 1,", b"format 2,"), "newer"),
        (lambda data: saved._sealed(b"not netCDF"), "Cannot load"),
    ],
)
def test_damaged_and_newer_files_are_named(path, spoil, message):
    save(posterior(), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(BayessynthError, match=message):
        load(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(BayessynthError, match="No such file"):
        load(path)


@pytest.mark.parametrize(
    "entry",
    [
        ["object", "Popen", {"args": "true"}],
        ["object", "Encoder", {}],
        ["object", "Transform", {"name": "log", "__class__": "x"}],
        ["enum", "Transform", "log"],
        ["array", "O", [1], [0, 0]],
        ["call", "print"],
    ],
)
def test_only_the_packages_dataclasses_are_built(path, monkeypatch, entry):
    monkeypatch.setattr(object_graph.Encoder, "encode", lambda self, value: json.loads(json.dumps(entry)))
    save(None, path)
    with pytest.raises(BayessynthError, match="Cannot load"):
        load(path)


def test_a_field_added_later_takes_its_default():
    assert object_graph.Decoder([], b"", {}).decode(["object", "Transform", {"name": "log"}]) == Transform(
        "log"
    )


def test_classes_that_share_a_name_differ_in_their_fields():
    for name in (name for name, modules in object_graph._homes().items() if len(modules) > 1):
        kinds = [kind for kind in object_graph._own_classes(name) if dataclasses.is_dataclass(kind)]
        fields = [{field.name for field in dataclasses.fields(kind)} for kind in kinds]
        assert sum(one <= other for one in fields for other in fields) == len(fields), name
