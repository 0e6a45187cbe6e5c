"""Writes the genotypes of simulated populations as PLINK files."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

VARIANTS_AT_ONCE = 40


def packed_variants(first: int, count: int, samples: int, populations: int) -> bytes:
    """The populations' allele frequencies drift apart as in the model of Balding and Nichols."""
    random = np.random.default_rng(first)
    ancestral = random.uniform(0.05, 0.95, (count, 1))
    drift = 1 / np.linspace(0.005, 0.05, populations) - 1
    p = random.beta(ancestral * drift, (1 - ancestral) * drift)[:, :, None]
    draws = random.bit_generator.random_raw(-(-count * samples // 8)).view(np.uint8)
    draws = draws[: count * samples].reshape(count, populations, -1)
    below_two, below_one = (draws >= (255 * share).astype(np.uint8) for share in (p**2, 1 - (1 - p) ** 2))
    # One draw in 256 is a missing call.
    codes = 2 * (below_two & (draws != 255)).view(np.uint8) + below_one.view(np.uint8)
    # The product gathers the codes of four bytes in its highest byte.
    return bytes((codes.reshape(-1).view(np.uint32) * np.uint32(0x01041040) >> 24).astype(np.uint8).data)


def write_cohort(prefix: Path, samples: int, variants: int, populations: int) -> None:
    """The populations are equally large, and `samples` must be a multiple of their number and of 4."""
    prefix.with_suffix(".fam").write_text("".join(f"f{i} s{i} 0 0 0 -9\n" for i in range(samples)))
    prefix.with_suffix(".bim").write_text("".join(f"1\tv{j}\t0\t{j + 1}\tA\tC\n" for j in range(variants)))
    with (
        prefix.with_suffix(".bed").open("wb", buffering=0) as bed,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        bed.write(b"\x6c\x1b\x01")

        def write_from(first: int) -> None:
            codes = packed_variants(first, min(VARIANTS_AT_ONCE, variants - first), samples, populations)
            os.pwrite(bed.fileno(), codes, 3 + first * samples // 4)

        list(pool.map(write_from, range(0, variants, VARIANTS_AT_ONCE)))
