"""Cards, drivers and libraries other than an H100's, as tests/simulated_cuda/cards.cpp presents them."""

import json
import re

import pytest
from simulation import INVERSE, checked_inverse

SMALL_BUDGET = "--gpu-memory", "16MiB"


def plan_of(outcore, *job, **environment):
    done = outcore(*job, "--dry-run", "--report", "r.json", **environment)
    return json.loads((outcore.folder / "r.json").read_text()), done.stderr


def selected_gpus(outcore, simulate, free, *options, **settings):
    """The GPUs on which a right inverse made a context, its report and its messages."""
    log = outcore.folder / "contexts"
    report, notes = checked_inverse(
        outcore, *options, **simulate(*free, SIMULATED_CONTEXT_LOG=str(log), **settings)
    )
    selected = set(map(int, log.read_text().split())) if log.exists() else set()
    log.unlink(missing_ok=True)
    return selected, report, notes


@pytest.mark.parametrize(("card", "capability"), [("V100", "7.0"), ("GTX1080", "6.1")])
def test_a_card_that_is_too_old_is_named(outcore, simulate, card, capability):
    cause = f"GPU 0 ({card}) cannot be used: it has compute capability {capability}, and this build needs"
    selected, report, notes = selected_gpus(outcore, simulate, [1000], *SMALL_BUDGET, SIMULATED_CARDS=card)
    assert (selected, report["tasks"]["gpu"]) == (set(), 0) and cause in notes
    assert cause in outcore.refusal(5, *INVERSE, "--gpus", 1, **simulate(1000, SIMULATED_CARDS=card))


def test_an_old_display_card_is_passed_over(outcore, simulate):
    selected, report, notes = selected_gpus(
        outcore, simulate, [1000, 1000], *SMALL_BUDGET, SIMULATED_CARDS="GTX1080 H100"
    )
    assert (selected, report["workers"]["gpu"]) == ({1}, 1) and "GTX1080" in notes


def test_an_old_driver_is_named_and_a_missing_one_is_not(outcore, simulate):
    old = simulate(1000, SIMULATED_DRIVER="11080")
    cause = r"needs a newer NVIDIA driver, for CUDA 1\d\.\d, and the present one supports 11\.8"
    report, notes = checked_inverse(outcore, *SMALL_BUDGET, **old)
    assert report["tasks"]["gpu"] == 0 and re.search(cause, notes)
    assert re.search(cause, outcore.refusal(5, *INVERSE, "--gpus", 1, **old))
    assert re.search(f"WARNING.*{cause}", outcore("doctor", **old).stdout)
    assert checked_inverse(outcore, *SMALL_BUDGET, **simulate(SIMULATED_DRIVER="0"))[1] == ""


def test_unified_memory_is_budgeted_once(outcore, simulate):
    job = "cholesky", "gen:spd:3000", "--gpus", 1
    spark = simulate(600, SIMULATED_CARDS="GB10")  # The page cache has the rest of what CUDA calls free.
    usual = plan_of(outcore, *job, **simulate(600))[0]["budget"]["host"]
    most = plan_of(outcore, *job, "--host-memory", "99TiB", **simulate(600))[0]["budget"]["host"]

    for asked in ([], ["--gpu-memory", usual // 2], ["--host-memory", usual // 10 * 8]):
        report, notes = plan_of(outcore, *job, *asked, **spark)
        assert sum(report["budget"].values()) == pytest.approx(usual, rel=0.1) and notes == ""
        assert not asked or asked[1] in report["budget"].values()
    report, notes = plan_of(outcore, *job, "--gpu-memory", most, "--host-memory", most, **spark)
    assert sum(report["budget"].values()) == most and "the GPU's memory is the machine's RAM" in notes
    assert checked_inverse(outcore, "--gpus", 1, **spark)[0]["tasks"]["gpu"] > 0


def test_gpus_beyond_starpus_arrays_are_left_alone(outcore, simulate):
    free = [0] * 7 + [600, 1000, 1000]
    selected, report, notes = selected_gpus(outcore, simulate, free, *SMALL_BUDGET)
    assert (max(selected), report["workers"]["gpu"]) == (7, 1)
    assert "beyond the first 8 unless CUDA_VISIBLE_DEVICES lists it earlier" in notes
    assert "beyond the first 8" in outcore.refusal(5, *INVERSE, "--gpus", 2, **simulate(*free))


@pytest.mark.parametrize(
    ("free", "gpus", "contexts"),
    [([1000] * 4, 1, {0}), ([1000] * 4, 2, {0, 1}), ([700, 1000, 1000, 1000], 1, {0, 1})],
)
def test_contexts_are_made_only_until_enough_empty_gpus_are_found(outcore, simulate, free, gpus, contexts):
    selected, report, _ = selected_gpus(outcore, simulate, free, "--gpus", gpus)
    assert selected == contexts
    assert report["budget"]["gpu"] > (700 - 512) << 20


@pytest.mark.parametrize(
    ("card", "cublas", "is_safe"),
    [
        ("B200", "12 8 0", False),
        ("Thor", "13 1 9", False),
        ("B200", "13 2 0", True),
        ("B200", "12 6 4", True),
        ("H100", "13 1 0", True),
        ("RTX5090", "13 1 0", True),
    ],
)
def test_a_cublas_that_corrupts_other_streams_gets_one(outcore, simulate, card, cublas, is_safe):
    machine = simulate(1000, SIMULATED_CARDS=card, SIMULATED_CUBLAS=cublas)
    _, notes = checked_inverse(outcore, *SMALL_BUDGET, "--trace", "t.json", **machine)
    if card == "Thor" and "this build has no code for that" in notes:
        pytest.skip("OUTCORE_CUDA_ARCHITECTURES has later GPUs, and lacks 110 for this one")
    events = json.loads((outcore.folder / "t.json").read_text())["traceEvents"]
    streams = {event["tid"] for event in events if event.get("cat") == "gpu0 compute"}
    assert (len(streams) > 1, "so the run computes on one stream" not in notes) == (is_safe, is_safe)


@pytest.mark.parametrize("wanted", [140_000, 3_000_000])
def test_cusolver_gets_the_workspace_that_it_asks_for(outcore, simulate, wanted):
    report, _ = checked_inverse(outcore, *SMALL_BUDGET, **simulate(1000, SIMULATED_WORKSPACE=str(wanted)))
    assert report["tasks"]["gpu"] > 0


def test_a_variable_that_changes_the_arithmetic_is_named_where_it_applies(outcore, simulate):
    variable = "CUBLAS_EMULATE_DOUBLE_PRECISION"
    machine = simulate(1000, NVIDIA_TF32_OVERRIDE="1", **{variable: "1"})
    notes = checked_inverse(outcore, *SMALL_BUDGET, **machine)[1]
    assert variable in notes and "TF32" not in notes
    notes = plan_of(outcore, *INVERSE, *SMALL_BUDGET, "--dtype", "f32", **machine)[1]
    assert "NVIDIA_TF32_OVERRIDE" in notes and variable not in notes
    assert checked_inverse(outcore, "--gpus", 0, **machine)[1] == ""
    assert checked_inverse(outcore, *SMALL_BUDGET, **simulate(1000, **{variable: "0"}))[1] == ""


def test_plans_follow_the_cards_rates(outcore, simulate):
    def seconds(cards, dtype="f64", *options):
        job = "gram", "gen:random:16384", "--dtype", dtype, "--gpu-memory", "60GiB", "--tile", 4096
        job += "--cpus", 50, *options
        machine = simulate(*[80000] * len(cards.split()), SIMULATED_CARDS=cards)
        return plan_of(outcore, *job, **machine)[0]["modelled_seconds"]

    h100 = seconds("H100")
    assert h100 == pytest.approx(16384**3 / 46e12, rel=0.2)
    assert h100 == seconds("H100-PCIe")
    assert seconds("L40S", "f64", "--ranks", 1) == seconds("H100", "f64", "--ranks", 1)
    assert seconds("L40S", "f32") == seconds("H100", "f32")
    assert seconds("L40S") == pytest.approx(64 * 16384**3 / 46e12, rel=0.01)
    assert seconds("H100 L40S") == h100
    assert seconds("A100") == pytest.approx(67 / 19.5 * 16384**3 / 46e12, rel=0.05)


@pytest.mark.parametrize(("first_uuid", "is_shared"), [("$OMPI_COMM_WORLD_RANK", False), ("5", True)])
def test_ranks_tell_their_gpus_apart_by_uuid(outcore, simulate, mpirun, first_uuid, is_shared):
    """Each rank sees one GPU, numbered 0. What CUDA_VISIBLE_DEVICES says is misleading in both cases."""
    visible = "$OMPI_COMM_WORLD_RANK" if is_shared else "0"
    script = f'CUDA_VISIBLE_DEVICES={visible} SIMULATED_FIRST_UUID={first_uuid} exec "$@"'
    launcher = [*mpirun(2), "sh", "-c", script, "sh"]
    report, _ = checked_inverse(outcore, "--gpus", 1, launcher=launcher, **simulate(2048))
    room = (2048 - 2 * 512) / 2 if is_shared else 2048 - 512
    assert report["budget"]["gpu"] == pytest.approx(0.9 * room * 2**20)
