"""What the build makes loads no library from the folder that it is run in."""

import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[1] / "build"


@pytest.mark.parametrize("pattern", ["bin/outcore", "lib/liboutcore.so", "python/outcore/_core*.so"])
def test_no_search_path_is_empty_or_relative(pattern):
    (file,) = BUILD.glob(pattern)
    entries = subprocess.check_output(["readelf", "--dynamic", file], text=True)
    (search_path,) = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", entries)
    assert all(folder.startswith(("/", "$ORIGIN")) for folder in search_path.split(":")), search_path
