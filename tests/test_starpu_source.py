"""The build takes only the pinned source of StarPU, and only if every patch applies to it."""

import hashlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def other_source(tmp_path):
    """A copy of the script and its patches, beside a tarball whose configure would succeed."""
    shutil.copytree(ROOT / "third_party", tmp_path / "third_party")
    shutil.copytree(ROOT / "kernels/cuda/loader", tmp_path / "kernels/cuda/loader")
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    configure = tmp_path / "configure"
    configure.write_text(f"#!/bin/sh\ntouch {tmp_path}/configured\n")
    configure.chmod(0o755)
    with tarfile.open(tmp_path / "other.tar.gz", "w:gz") as archive:
        archive.add(configure, "starpu/configure")
    return tmp_path / "other.tar.gz"


def refusal(tarball):
    folder = tarball.parent
    settings = {"OUTCORE_CACHE": str(folder / "cache"), "OUTCORE_STARPU_TARBALL": str(tarball)}
    done = subprocess.run(
        [folder / "scripts/build-starpu"], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode != 0 and done.stdout == ""
    assert not (folder / "configured").exists()
    return done.stderr


def test_a_source_with_another_checksum_is_refused(other_source):
    assert "Its SHA-256 must be one of these" in refusal(other_source)


def test_a_patch_that_does_not_apply_stops_the_build(other_source):
    pins = other_source.parent / "third_party/starpu/sources.sha256"
    pins.write_text(f"{hashlib.sha256(other_source.read_bytes()).hexdigest()}  other.tar.gz\n")
    assert "No file to patch" in refusal(other_source)
