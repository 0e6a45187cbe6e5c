"""Joins the wheels of several Pythons into one, and puts into it the libraries that they need.

Usage: bundle_wheel.py PARTS OUTPUT CONDA_PREFIX...
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLATFORM = "manylinux_2_28_x86_64"
# These packages are compiled or linked into Outcore's own files, so no library's name shows them.
BUILT_IN = {"fmt", "nlohmann_json", "tomlplusplus", "fast_float", "boost-cpp", "libstdcxx"}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tool(name: str, *arguments: str | Path) -> None:
    run(sys.executable, "-m", name, *arguments)


def unpack(wheel: Path, folder: Path) -> Path:
    tool("wheel", "unpack", "--dest", folder, wheel)
    return next(folder.glob("outcore-*/"))


def pack(tree: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    tool("wheel", "pack", "--dest-dir", folder, tree)
    return next(folder.glob("*.whl"))


def join(parts: list[Path], folder: Path) -> Path:
    """The wheels differ only in their extension module."""
    tree = unpack(parts[-1], folder)
    for part in parts[:-1]:
        with zipfile.ZipFile(part) as archive:
            archive.extractall(
                tree, [name for name in archive.namelist() if re.search(r"/_core\..*so$", name)]
            )
    return tree


def give_openblas_private_names(tree: Path) -> None:
    """Then neither NumPy's BLAS nor PyTorch's can take its calls, whichever the process loads first."""
    (openblas,) = tree.glob("outcore.libs/libopenblas*")
    symbols = run("readelf", "--dyn-syms", "--wide", openblas)
    defined = re.findall(r"(?:FUNC|OBJECT) +GLOBAL +\w+ +\d+ (\w+)$", symbols, re.MULTILINE)
    names = tree.parent / "names.txt"
    names.write_text("".join(f"{name} outcore_{name}\n" for name in defined))
    for file in (openblas, tree / "outcore/bin/outcore", tree / "outcore/lib/liboutcore.so"):
        run("patchelf", "--rename-dynamic-symbols", names, file)


def forget_this_machine(tree: Path) -> None:
    """The compiler puts its own folder on each search path, and auditwheel leaves some files alone."""
    for file in [*tree.glob("outcore/**/*.so*"), tree / "outcore/bin/outcore"]:
        folders = run("patchelf", "--print-rpath", file).strip().split(":")
        own = ":".join(folder for folder in folders if folder.startswith("$ORIGIN"))
        run("patchelf", *(["--force-rpath", "--set-rpath", own] if own else ["--remove-rpath"]), file)


def add_notices(tree: Path, prefixes: list[Path]) -> None:
    """Copies the licence of each package that has given the wheel a library or code."""
    notices = next(tree.glob("*.dist-info")) / "licenses"
    bundled = {re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in (tree / "outcore.libs").iterdir()}
    lines = []
    for record in sorted(path for prefix in prefixes for path in prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        files = bundled & {Path(file).name for file in package["files"]}
        if files or package["name"] in BUILT_IN:
            info = Path(package["extracted_package_dir"], "info/licenses")
            texts = [
                *info.rglob("*"),
                *(record.parents[1] / file for file in package["files"] if "licenses/" in file),
            ]
            texts = [text for text in texts if text.is_file()]
            if not texts:
                sys.exit(f"{package['name']} has no licence file")
            (notices / package["name"]).mkdir(parents=True, exist_ok=True)
            for text in texts:
                shutil.copyfile(text, notices / package["name"] / text.name)
            lines.append(f"{package['name']} {package['version']}: {package['license']}")
            bundled -= files
    if bundled:
        sys.exit(f"no package has these libraries: {sorted(bundled)}")

    nanobind = metadata.distribution("nanobind")
    (notices / "nanobind").mkdir()
    for file in nanobind.files or []:
        if "LICENSE" in file.name:
            shutil.copyfile(file.locate(), notices / "nanobind" / f"{file.parent.name}-{file.name}")
    shutil.copytree(ROOT / "third_party/starpu", notices / "starpu")
    shutil.move(tree / "outcore/share/licenses/starpu/COPYING.LGPL", notices / "starpu")
    shutil.rmtree(tree / "outcore/share")
    lines += [
        f"nanobind {nanobind.version}: BSD-3-Clause",
        "StarPU 1.4.7, with the patches beside its licence: LGPL-2.1-or-later. It is the shared library in "
        "outcore/lib/outcore, which you may replace. Outcore's scripts/build-starpu fetches its source and "
        "builds it.",
    ]
    (notices / "NOTICE").write_text(
        "This wheel contains the following software.\n\n" + "\n".join(lines) + "\n"
    )


def main(parts: Path, output: Path, *prefixes: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        tree = join(sorted(parts.glob("*.whl")), work / "joined")
        private = tree / "outcore/lib/outcore"
        # A wheel holds no links, so each of a library's names would be a copy.
        for file in private.glob("libstarpu*"):
            if file.name != run("patchelf", "--print-soname", file).strip():
                file.unlink()
        for file in private.glob("libstarpu*"):
            run("patchelf", "--set-rpath", "$ORIGIN", file)
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(str(prefix / "lib") for prefix in prefixes)
        repair = [
            "repair",
            "--plat",
            PLATFORM,
            "--only-plat",
            "--strip",
            "--wheel-dir",
            str(work / "repaired"),
        ]
        tool("auditwheel", *repair, pack(tree, work / "packed"))
        del os.environ["LD_LIBRARY_PATH"]

        tree = unpack(next(work.glob("repaired/*.whl")), work / "final")
        forget_this_machine(tree)
        give_openblas_private_names(tree)
        add_notices(tree, list(prefixes))
        wheel = pack(tree, work / "tagged")
        tool("wheel", "tags", "--remove", "--python-tag", "cp310", "--abi-tag", "abi3", wheel)
        output.mkdir(exist_ok=True)
        shutil.copy(next(wheel.parent.glob("*.whl")), output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
