"""A made-up machine of two NUMA nodes, with a simulated GPU on each."""

import os

import numpy as np
import pytest
from simulation import checked_inverse


def two_nodes(cores):
    """hwloc's description of a machine that has GPU 1 on its first node, and GPU 0 on its second."""

    def element(kind, index, cpus, nodes, inside=""):
        sets = {"cpuset": cpus, "nodeset": nodes}
        names = ["", "complete_", *["allowed_"] * (kind == "Machine")]
        attributes = " ".join(
            f'{prefix}{key}="{bits:#010x}"' for prefix in names for key, bits in sets.items()
        )
        return f'<object type="{kind}" os_index="{index}" {attributes}>{inside}</object>'

    packages = ""
    for node, core in enumerate(cores):
        sets = 1 << core, 1 << node
        gpu = (
            f'<object type="PCIDev" pci_busid="0000:0{2 - node}:00.0" pci_type="0302 [10de:0] [10de:0] a1"/>'
        )
        packages += element(
            "Package", node, *sets, element("NUMANode", node, *sets) + element("PU", core, *sets) + gpu
        )
    machine = element("Machine", 0, sum(1 << core for core in cores), 3, packages)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">{machine}</topology>\n'


@pytest.fixture
def cores():
    first_two = sorted(os.sched_getaffinity(0))[:2]
    if len(first_two) < 2 or first_two[1] >= 32:
        pytest.skip("the made-up machine needs two of the first 32 cores")
    return first_two


@pytest.fixture
def machine(outcore, simulate, cores):
    (outcore.folder / "machine.xml").write_text(two_nodes(cores))
    logs = {"SIMULATED_CORES_LOG": "cores", "SIMULATED_NODES_LOG": "nodes"}
    return simulate(1000, 1000, HWLOC_XMLFILE="machine.xml", HWLOC_THISSYSTEM="1", **logs)


def test_each_gpus_thread_runs_on_its_node(outcore, machine, cores):
    checked_inverse(outcore, "--gpus", 2, **machine)
    assert set((outcore.folder / "cores").read_text().splitlines()) == {f"0 {cores[1]}", f"1 {cores[0]}"}


def test_each_gpus_tiles_lie_on_its_node(outcore, machine):
    """Each GPU makes two tiles of 32 MiB, which is twice the size of the pieces that are bound."""
    tile = 2048
    a, b = np.arange(2.0 * tile).reshape(-1, 1), np.ones((1, 2 * tile))
    job = "gemm", outcore.save("a.npy", a), outcore.save("b.npy", b), "-o", "c.npy", "--tile", tile
    outcore(*job, "--gpus", 2, **machine)
    np.testing.assert_array_equal(np.load(outcore.folder / "c.npy"), a @ b)
    gpus, nodes, sizes = np.loadtxt(outcore.folder / "nodes", dtype=int).T
    for gpu in (0, 1):
        assert sizes[(gpus == gpu) & (nodes == 1 - gpu)].sum() > 0.95 * 2 * tile * tile * 8
