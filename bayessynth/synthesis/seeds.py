"""Seeds, and streams of random numbers that owe nothing to where or when they are used."""

import hashlib
import json
import secrets

import numpy as np

from bayessynth.errors import check_whole


def seed_or_fresh(seed: int | None) -> int:
    """The user's seed, checked, or else one from the operating system."""
    if seed is None:
        return secrets.randbits(63)
    check_whole("seed", seed, least=0)
    return int(seed)


def seed_for(seed: int, *labels: str | int) -> int:
    """A seed that follows a job's labels, so that adding or reordering jobs leaves the others alone."""
    return int.from_bytes(hashlib.sha256(json.dumps([int(seed), *labels]).encode()).digest()[:8]) >> 1


def stream_for(seed: int, label: str) -> np.random.Generator:
    """The same random numbers at every call with this seed and label."""
    return np.random.default_rng([seed, *label.encode()])
