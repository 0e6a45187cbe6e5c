"""Tells the CUDA back end where pip may have put NVIDIA's libraries."""

import contextlib
import ctypes
import os
import sys


def add_package_folders() -> None:
    """Names the folders from which PyTorch takes its libraries, so both agree in any order of import."""
    with contextlib.suppress(OSError):  # A build without CUDA has no such library.
        loader = ctypes.CDLL("liboutcore_cuda.so", mode=os.RTLD_NOLOAD)
        for folder in map(str, sys.path):
            if os.path.isabs(folder) and os.path.isdir(os.path.join(folder, "nvidia")):
                loader.outcore_cuda_add_packages(os.fsencode(folder))
