"""Launchers other than Open MPI 4's, which stands in for them with their environment."""

import os
import re

import pytest
from simulation import INVERSE, checked_inverse

AS_OPEN_MPI_5 = ["env", "--unset=OMPI_MCA_orte_bound_at_launch", "PRTE_LAUNCHED=1"]
CPUS = sorted(os.sched_getaffinity(0))


def test_another_mpis_launcher_is_refused(outcore, mpirun):
    hydra = os.environ | {"PMI_SIZE": "2", "PMI_RANK": "1"}
    message = outcore.refusal(2, *INVERSE, env=hydra)
    assert "the launcher belongs to another MPI" in message and "set OUTCORE_MPI=0" in message
    assert "ranks" not in checked_inverse(outcore, env=hydra | {"OUTCORE_MPI": "0"})[0]
    assert len(checked_inverse(outcore, launcher=mpirun(2))[0]["ranks"]) == 2


def is_left_on_one_cpu(outcore, launcher):
    """Whether a run still has both ranks on the first CPU. It must then say so."""
    if len(CPUS) < 2:
        pytest.skip("a binding narrows nothing on one CPU")
    _, notes = checked_inverse(outcore, "--gpus", 0, launcher=launcher)
    return bool(re.search(r"bound this node's ranks to 1 of its \d+ CPUs.*--bind-to none", notes))


def bound_by_open_mpi_5(mpirun, *options):
    # Version 5 does not pass the policy on. A script hides our own words from the search of mpirun's.
    script = f'unset OMPI_MCA_hwloc_base_binding_policy; exec taskset -c {CPUS[0]} "$@"'
    return [*mpirun(2), *options, *AS_OPEN_MPI_5, "sh", "-c", script, "sh"]


def test_open_mpi_5s_default_binding_is_undone(outcore, mpirun):
    assert not is_left_on_one_cpu(outcore, bound_by_open_mpi_5(mpirun))


def test_a_binding_that_was_asked_for_stays_with_a_note(outcore, mpirun):
    assert is_left_on_one_cpu(outcore, bound_by_open_mpi_5(mpirun, "--bind-to", "core:overload-allowed"))
    assert not is_left_on_one_cpu(outcore, [*mpirun(2), "--bind-to", "none", *AS_OPEN_MPI_5])


def test_ranks_below_a_daemon_follow_one_that_can_see_mpirun(outcore, mpirun):
    """On other nodes the parent is a daemon without mpirun's arguments. A shell with all CPUs plays it."""
    all_cpus = ",".join(map(str, CPUS))
    narrowed = f'taskset -c {CPUS[0]} "$@"'

    def with_daemons_below_rank(end):
        script = f"[ $OMPI_COMM_WORLD_RANK -lt {end} ] || exec {narrowed}; {narrowed}; exit $?"
        return [*mpirun(2), *AS_OPEN_MPI_5, "taskset", "-c", all_cpus, "sh", "-c", script, "sh"]

    assert is_left_on_one_cpu(outcore, with_daemons_below_rank(2))
    assert not is_left_on_one_cpu(outcore, with_daemons_below_rank(1))
