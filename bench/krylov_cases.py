"""The cases that find a few eigenpairs in a few passes."""

from suite import Row, Suite


class KrylovCases(Suite):
    NAMES = ("krylov_kernel", "krylov_never_stored", "krylov_file", "krylov_flat")

    def kernel_row(self, order: int, count: int, target: float, peer: str) -> Row:
        run = self.bench.python("top_pairs", order, count, script="krylov_runs.py")
        return Row(
            f"largest {count} pairs of a lazy Matérn kernel, {order:,}",
            "32 GiB",
            f"{run['seconds']:.1f} s in {run['passes']} passes; residual {run['residual']:.0e}",
            peer,
            f"{target} s",
            run["seconds"] <= target and run["residual"] < 1e-12,
        )

    def krylov_kernel(self) -> Row:
        peer = self.bench.python("eigsh", 100000, 100, script="krylov_runs.py")
        return self.kernel_row(100000, 100, 6, f"CuPy's `eigsh`, on 80 GB of resident data: {peer:.1f} s")

    def krylov_never_stored(self) -> Row:
        return self.kernel_row(400000, 20, 30, "")

    def krylov_file(self) -> Row:
        source = self.bench.folder / "a.npy"
        self.bench.outcore("convert gen:kernel:52500 -o", source)
        options = "--largest 10 --with-vectors --verify --gpu-memory 16GiB"
        run = self.bench.outcore(f"eigh {options}", source, trace="krylov_file")
        source.unlink()
        ours = f"{run.compute:.1f} s in {run.report['result']['passes']} passes; {run.whole}"
        work = "largest 10 pairs of 52,500, from a `.npy` in the page cache"
        return Row(work, "16 GiB", ours, "", "4 s", run.compute <= 4)

    def krylov_flat(self) -> Row:
        job = "eigh gen:symmetric:52500 --largest 100 --with-vectors --gpu-memory 16GiB --method"
        auto, direct = (self.bench.outcore(f"{job} {way}", trace=f"flat_{way}") for way in ("auto", "direct"))
        found = auto.report["result"]
        return Row(
            "largest 100 pairs of a flat spectrum, 52,500",
            "16 GiB",
            f"{auto.times}: {found['passes']} passes, and the result is {found['method']}",
            f"the direct method: {direct.times}",
            "1.2 times as long",
            auto.compute <= 1.2 * direct.compute,
        )
