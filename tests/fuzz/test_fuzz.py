"""Runs each fuzz target from its seeds. An input that once found a fault is kept among them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build/sanitized"
TARGETS = re.findall(r"^void (\w+)\(std::string_view", (HERE / "targets.h").read_text(), re.M)


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz(target, tmp_path):
    seeds = HERE / "seeds" / target
    assert any(seeds.iterdir())
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    finished = subprocess.run(
        [BUILD / "tests/fuzz-targets", corpus, seeds, "-max_len=4096", "-timeout=20",
         "-verbosity=0",
         f"-max_total_time={os.environ['FUZZ_SECONDS']}", f"-artifact_prefix={BUILD}/{target}-"],
        env={"FUZZ_TARGET": target, "ASAN_OPTIONS": "handle_abort=1", "PATH": os.environ["PATH"]},
        cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert finished.returncode == 0, finished.stderr[-6000:]
