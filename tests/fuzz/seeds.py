"""Writes small valid files for the fuzzer to start from, into a folder for each extension."""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import scipy.sparse

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from test_format_text import SAME_AS_CLEAN, A


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def archives():
    for zipfile.ZIP64_LIMIT in (2**31 - 1, 10):
        yield from (saved(save, A, np.arange(2)) for save in (np.savez, np.savez_compressed))
    for layout in ("csr", "csc", "coo", "dia", "bsr"):
        file = io.BytesIO()
        scipy.sparse.save_npz(file, scipy.sparse.coo_array(A).asformat(layout), compressed=False)
        yield file.getvalue()


# The fuzzer's file is named input.EXTENSION, and these lie beside it.
COMPANIONS = {
    "input.bed": b"\x6c\x1b\x01\x2f\x3b",
    "input.bim": b"1 rs1 0 1 A C\n1 rs2 0 2 A C\n",
    "input.fam": b"f a 0 0 0 -9\nf b 0 0 0 -9\ng a 0 0 0 -9\n",
    "input.rel.id": b"#FID\tIID\nf\ta\nf\tb\n",
    "shard": safetensors.numpy.save({"w": A}),
}
SEEDS = {
    "csv": [*SAME_AS_CLEAN.values(), "(1+2j),3i\n1.0 - 2.0im,nan\n"],
    "mtx": [
        f"%%MatrixMarket matrix {rest}\n"
        for rest in (
            "array real general\n% c\n2 1\n1.5\n2D3",
            "array complex hermitian\n2 2\n1 0\n2 3\n4 0",
            "array integer skew-symmetric\n2 2\n1",
            "coordinate pattern symmetric\n3 3 2\n1 1\n3 2",
            "coordinate complex skew-symmetric\n3 3 2\n1 2 1 1\n1 2 .5 2",
        )
    ],
    "npy": [saved(np.save, A.astype(dtype)) for dtype in ("f2", ">c8", "i1")],
    "npz": archives(),
    "safetensors": [safetensors.numpy.save({"w": A, "b": np.arange(2)}, {"a": "b"})],
    "index.json": ['{"weight_map": {"w": "shard"}}'],
    "grm.bin": [bytes(24)],
    "grm": ["1 1 5 1.5\n2 1 5 -1e-2\n2 2 5 1\n"],
    "rel": ["1\n2\t3\n", "1\t0\n2\t3\n", "1\t2\n2\t3\n"],
    "rel.bin": [bytes(size) for size in (12, 16, 24, 32)],
    "bed": [COMPANIONS["input.bed"]],
    "fam": [COMPANIONS["input.fam"]],
}

for extension, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / extension
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())

companions = Path(sys.argv[1]) / "companions"
companions.mkdir(exist_ok=True)
for name, contents in COMPANIONS.items():
    (companions / name).write_bytes(contents)
