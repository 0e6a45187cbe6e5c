"""Dependencies run one way, each vendor's headers stay in one folder, and only front ends spell options."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A layer, as #include lines name it: its folder, and the layers that it may use, with all that they may.
LAYERS = {
    "outcore": ("runtime/include/outcore", []),
    "support": ("support", ["outcore"]),
    "kernels": ("kernels", ["support"]),
    "graph": ("runtime/graph", ["kernels"]),
    "io": ("runtime/io", ["graph"]),
    "linalg": ("runtime/linalg", ["io"]),
    "plan": ("runtime/plan", ["graph"]),
    "checkpoint": ("runtime/checkpoint", ["plan"]),
    "execute": ("runtime/execute", ["plan"]),
    "job": ("runtime/job", ["linalg", "checkpoint", "execute"]),
    "library": ("runtime/library", ["job"]),
    "python": ("python", ["outcore"]),
    "apps": ("apps", ["job"]),
}
# Each family of algorithms may use linalg/common and these other families.
FAMILIES = {
    "common": [],
    "cholesky": [],
    "product": [],
    "lu": [],
    "qr": [],
    "eigh": ["cholesky"],
    "svd": ["eigh", "product", "qr"],
    "krylov": ["cholesky", "eigh", "svd"],
    "refine": ["cholesky", "lu"],
}
VENDORS = {
    r"starpu[._]": ("runtime/execute/starpu", "runtime/execute/mpi"),
    r"hwloc": "runtime/execute",
    r"mpi\.h": (
        "runtime/execute/mpi",
        "runtime/include/outcore/mpi.hpp",
        "runtime/include/outcore/outcore_mpi.h",
    ),
    r"cuda|cublas|cusolver": "kernels/cuda",
    r"cblas|lapack": "kernels/host",
    r"boost/|toml": "apps",
    r"xxhash": "support",
    r"nanobind": "python",
    r"hdf5\.h|zlib\.h|fast_float/": "runtime/io/formats",
}


def sources_of(layer):
    files = [
        path for path in (ROOT / LAYERS[layer][0]).rglob("*") if path.suffix in (".hpp", ".cpp", ".h", ".cu")
    ]
    assert files
    return files


def reachable(layer):
    return {layer}.union(*(reachable(below) for below in LAYERS[layer][1]))


def is_allowed(layer, file, header):
    for pattern, folder in VENDORS.items():
        if re.match(pattern, header):
            return file.startswith(folder)
    if layer in ("graph", "io", "linalg", "checkpoint", "plan") and re.match(r"kernels/(cuda|host)/", header):
        return (layer, header) == ("linalg", "kernels/host/spectral.hpp")  # Small problems go to LAPACK.
    if layer == "outcore" and "." in header:
        return header.startswith("outcore/") or header == "stdint.h"
    if family := re.match(r"linalg/(\w+)/", header):
        own = re.match(r"runtime/linalg/(\w+)/", file)
        if family[1] not in ("common", *([own[1], *FAMILIES[own[1]]] if own else [])):
            return False
    top = header.split("/")[0]
    return top != ".." and (top not in LAYERS or top in reachable(layer))


@pytest.mark.parametrize("layer", LAYERS)
def test_includes(layer):
    for path in sources_of(layer):
        for header in re.findall(r'^\s*#\s*include\s*[<"](.+)[>"]', path.read_text(), re.MULTILINE):
            assert is_allowed(layer, str(path.relative_to(ROOT)), header), f"{path} includes {header}"


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("runtime", {"include", *LAYERS}),
        ("runtime/linalg", set(FAMILIES)),
        ("kernels", {"tile", "portable", "host", "cuda"}),
    ],
)
def test_every_folder_has_its_place(folder, expected):
    assert {path.name for path in (ROOT / folder).iterdir() if path.is_dir()} <= expected


@pytest.mark.parametrize(
    ("layer", "file", "header"),
    [
        ("linalg", "lu/lu.cpp", "plan/plan.hpp"),
        ("linalg", "lu/lu.cpp", "linalg/qr/qr.hpp"),
        ("job", "run.cpp", "linalg/refine/refine.hpp"),
        ("execute", "machine.cpp", "starpu.h"),
        ("graph", "graph.hpp", "kernels/cuda/gpu.hpp"),
        ("outcore", "types.hpp", "fmt/core.h"),
    ],
)
def test_the_rule_can_fail(layer, file, header):
    assert not is_allowed(layer, f"{LAYERS[layer][0]}/{file}", header)


def test_no_two_headers_define_one_type():
    """The linker would silently take one's inline members for the other's."""
    texts = [path.read_text() for path in (ROOT / "runtime").rglob("*.hpp")]
    names = [
        name for text in texts for name in re.findall(r"^(?:struct|class) (\w+) (?:\{|:|final)", text, re.M)
    ]
    assert len(names) > 100 and {name for name in names if names.count(name) > 1} == set()


def test_messages_name_options_by_keys_that_exist():
    def help_of(*command):
        return subprocess.check_output([ROOT / "build/bin/outcore", *command, "--help"], text=True)

    commands = re.findall(r"^  outcore (\w+)", help_of(), re.MULTILINE)
    flags = {flag for command in commands for flag in re.findall(r"--([\w-]+)", help_of(command))}
    keys = set()
    for layer in LAYERS.keys() - {"apps"}:
        for path in sources_of(layer):
            code = re.sub(r"^\s*//.*", "", path.read_text(), flags=re.MULTILINE)
            assert not flags & set(re.findall(r"--([a-z][\w-]*)", "".join(re.findall(r'".*"', code)))), path
            keys.update(re.findall(r'OPTION\("(\w+)=?"\)', code))
    assert {"jitter", "host_memory"} <= keys <= {flag.replace("-", "_") for flag in flags}
