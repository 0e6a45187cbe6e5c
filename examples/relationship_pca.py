"""The leading principal components of a genetic relationship matrix, from two simulated populations."""

import tempfile
from pathlib import Path

import numpy as np

import outcore

random = np.random.default_rng(0)
people, markers = 1200, 2000
population = np.arange(people) % 2
frequencies = np.clip(random.uniform(0.2, 0.8, markers) + random.normal(0, 0.05, (2, markers)), 0, 1)
genotypes = random.binomial(2, frequencies[population]).astype(np.int8)
mean, deviation = genotypes.mean(axis=0), genotypes.std(axis=0)


def standardized(rows: slice, columns: slice) -> np.typing.NDArray[np.float64]:
    centered = genotypes[rows, columns] - mean[columns]
    return np.asarray(centered / (deviation[columns] * np.sqrt(markers)))


with tempfile.TemporaryDirectory() as folder, outcore.Runtime(host_memory="16MiB"):
    # A .grm.bin from GCTA or PLINK could stand in for this file.
    z = outcore.from_function(standardized, genotypes.shape)
    relationships = outcore.gram(z, rows=True, out=Path(folder) / "grm.npy")
    variances, components = outcore.eigh(relationships, largest=3)

print("variances:", variances[::-1].round(2))
correlation = abs(np.corrcoef(components[:, -1], population)[0, 1])
print(f"correlation of the first component with the population: {correlation:.3f}")
