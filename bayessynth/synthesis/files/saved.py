"""The saved fit: a netCDF file with a group for each posterior, and a last line that vouches for it."""

import hashlib
import io
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayessynth.errors import BayessynthError
from bayessynth.table import whole_file

if TYPE_CHECKING:
    from xarray import DataTree

FORMAT = 1
# netCDF readers ignore what follows their data. The seal is checked before one of them sees a damaged file.
_SEAL = re.compile(rb"\nbayessynth fit, format (\d+), sha256 ([0-9a-f]{64})\n\Z")
_GRAPH, _BUFFER = "bayessynth.graph", "bayessynth.buffer"


def save(fitted: object, path: str | os.PathLike[str]) -> None:
    """Write the fit whole or not at all, readable by its owner only, and without its confidential fields."""
    import xarray as xr

    from bayessynth.synthesis.files.object_graph import Encoder

    encoder = Encoder()
    graph = {"root": encoder.encode(fitted), "objects": encoder.objects}
    parts = {_GRAPH: json.dumps(graph, separators=(",", ":")).encode(), _BUFFER: bytes(encoder.buffer)}
    root = xr.Dataset({name: (f"{name}.byte", np.frombuffer(data, np.uint8)) for name, data in parts.items()})
    tree = xr.DataTree(root, children={name: _storable(each) for name, each in encoder.trees.items()})
    with whole_file(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(_sealed(bytes(tree.to_netcdf(engine="h5netcdf"))))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a fit that `save` wrote. Nothing in the file is run."""
    import xarray as xr

    from bayessynth.synthesis.files.object_graph import Decoder

    body = _unsealed(path)
    try:
        tree = xr.load_datatree(io.BytesIO(body), engine="h5netcdf")
        text, buffer = (tree.dataset[name].values.tobytes() for name in (_GRAPH, _BUFFER))
        graph = json.loads(text)
        return Decoder(graph["objects"], buffer, tree.children).decode(graph["root"])
    except (LookupError, OSError, RecursionError, StopIteration, TypeError, ValueError) as error:
        raise BayessynthError(
            f"Cannot load {path} ({error}). Use the version of bayessynth that saved it, or fit again."
        ) from error


def _storable(tree: "DataTree") -> "DataTree":
    """A copy whose attributes netCDF can hold."""
    tree = tree.copy()
    for node in tree.subtree:
        node.attrs = {
            key: value if type(value) in (str, int, float) else json.dumps(value, default=str)
            for key, value in node.attrs.items()
        }
    return tree


def _sealed(body: bytes) -> bytes:
    return body + f"\nbayessynth fit, format {FORMAT}, sha256 {hashlib.sha256(body).hexdigest()}\n".encode()


def _unsealed(path: str | os.PathLike[str]) -> bytes:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise BayessynthError(f"Cannot read {path}: {error.strerror}.") from error
    seal = _SEAL.search(content, max(len(content) - 200, 0))
    if seal is None:
        raise BayessynthError(f"{path} is not a saved bayessynth fit, or is damaged or cut short.")
    if int(seal[1]) > FORMAT:
        raise BayessynthError(
            f"{path} needs a newer bayessynth: it has format {int(seal[1])}, and this one reads {FORMAT}."
        )
    body = content[: seal.start()]
    if hashlib.sha256(body).hexdigest() != seal[2].decode():
        raise BayessynthError(f"{path} is damaged: its contents have changed since it was saved. Fit again.")
    return body
