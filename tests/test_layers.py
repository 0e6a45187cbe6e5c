"""Dependencies run one way, and each vendor's headers stay in one folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A layer, as #include lines name it: its folder, and the layers that it may use, with all that they may.
LAYERS = {
    "outcore": ("runtime/include/outcore", []),
    "support": ("support", ["outcore"]),
    "kernels": ("kernels", ["support"]),
    "graph": ("runtime/graph", ["kernels"]),
    "algorithms": ("runtime/algorithms", ["graph"]),
    "io": ("runtime/io", ["graph"]),
    "residency": ("runtime/residency", ["graph"]),
    "checkpoint": ("runtime/checkpoint", ["residency"]),
    "plan": ("runtime/plan", ["residency"]),
    "starpu": ("runtime/starpu", ["plan"]),
    "api": ("runtime/api", ["algorithms", "checkpoint", "io", "starpu"]),
    "library": ("runtime/library", ["api"]),
    "python": ("runtime/python", ["outcore"]),
    "apps": ("apps", ["api"]),
}
VENDORS = {
    r"starpu[._]|hwloc": "runtime/starpu",
    r"mpi\.h": (
        "runtime/starpu/mpi",
        "runtime/include/outcore/mpi.hpp",
        "runtime/include/outcore/outcore_mpi.h",
    ),
    r"cuda|cublas|cusolver": "kernels/cuda",
    r"cblas|lapack": "kernels/host",
    r"boost/|toml": "apps",
    r"xxhash": "support",
    r"nanobind": "runtime/python",
    r"hdf5\.h|zlib\.h|fast_float/": "runtime/io/formats",
}


def reachable(layer):
    return {layer}.union(*(reachable(below) for below in LAYERS[layer][1]))


def is_allowed(layer, file, header):
    for pattern, folder in VENDORS.items():
        if re.match(pattern, header):
            return file.startswith(folder)
    if layer in ("graph", "algorithms", "io", "residency", "checkpoint", "plan") and re.match(
        r"kernels/(cuda|host)/", header
    ):
        return False
    if layer == "outcore" and "." in header:
        return header.startswith("outcore/") or header == "stdint.h"
    top = header.split("/")[0]
    return top != ".." and (top not in LAYERS or top in reachable(layer))


@pytest.mark.parametrize("layer", LAYERS)
def test_includes(layer):
    files = [
        path for path in (ROOT / LAYERS[layer][0]).rglob("*") if path.suffix in (".hpp", ".cpp", ".h", ".cu")
    ]
    assert files
    for path in files:
        for header in re.findall(r'^\s*#\s*include\s*[<"](.+)[>"]', path.read_text(), re.MULTILINE):
            assert is_allowed(layer, str(path.relative_to(ROOT)), header), f"{path} includes {header}"


def test_every_runtime_folder_is_a_layer():
    assert {path.name for path in (ROOT / "runtime").iterdir() if path.is_dir()} <= {"include", *LAYERS}


@pytest.mark.parametrize(
    ("layer", "header"),
    [
        ("algorithms", "plan/plan.hpp"),
        ("io", "starpu.h"),
        ("graph", "kernels/cuda/gpu.hpp"),
        ("outcore", "fmt/core.h"),
    ],
)
def test_the_rule_can_fail(layer, header):
    assert not is_allowed(layer, f"{LAYERS[layer][0]}/file.hpp", header)
