import os
import subprocess
import sys
from pathlib import Path

import pytest

LINE = "synthesize firms.csv --target revenue legal_form --keep activity employees -m 2 --seed 7"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot limit a process's cores")
def test_a_seed_gives_the_same_bytes_on_any_cores_and_cache(firms, tmp_path):
    def release(out, cores, hash_seed):
        unlimited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
        start = f"import os; os.sched_setaffinity(0, {cores}); import bayessynth.__main__"
        ended = subprocess.run(
            [sys.executable, "-c", start, *LINE.split(), "--out", out],
            env=unlimited | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stderr
        assert "Warning" not in ended.stderr
        return {file.name: file.read_bytes() for file in Path(out).iterdir()}

    cores = sorted(os.sched_getaffinity(0))
    cold = release("cold", cores, "1")
    assert any((tmp_path / "cache").iterdir())
    assert release("warm", cores[:1], "2") == cold
    assert cold["synthetic_1.csv"] != cold["synthetic_2.csv"]
