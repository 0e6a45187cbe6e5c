"""The cases for LU, the general inverse and the SVD."""

from suite import Row, Suite

SVD_PEER_ORDER = 16384


class GeneralCases(Suite):
    NAMES = (
        "lu",
        "general_inverse",
        "svd_tall",
        "svd_taller",
        "svd_values",
        "svd_vectors",
        "general_small",
        "inverse_cpu",
    )

    def lu(self) -> Row:
        run = self.bench.outcore("lu gen:random:65536 --gpu-memory 8GiB --verify", trace="lu")
        peer = 2 * 40960**3 / 3 / self.bench.python_peer("torch_lu", 40960) / self.ceiling
        return self.rate_row(
            "LU 65,536 f64", run, 0.60, f"cuSOLVER on resident data, at 40,960: {peer:.2f} R"
        )

    def general_inverse(self) -> Row:
        run = self.bench.outcore(
            "inverse gen:random:65536 --gpu-memory 8GiB --verify", trace="general_inverse"
        )
        return self.rate_row("general inverse 65,536 f64", run, 0.70)

    def svd_tall(self) -> Row:
        run = self.bench.python("tall_svd", 3_250_000)
        peer = f"PyTorch with its copies: {run['peer']:.2f} s in {run['peer_gpu'] / 1e9:.0f} GB"
        work = "thin SVD 3,250,000 × 300 f32, array to arrays"
        return Row(work, "1 GiB", f"{run['ours']:.2f} s", peer, "no slower", run["ours"] <= run["peer"])

    def svd_taller(self) -> Row:
        job = "svd gen:random:{}x300 --dtype f32 --with-vectors --gpu-memory 4GiB"
        small, large = (
            self.bench.outcore(job.format(rows), trace=f"svd_{rows}") for rows in (10_000_000, 30_000_000)
        )
        ours = f"{large.compute:.1f} s; {large.whole}"
        peer = f"a third of the rows: {small.compute:.2f} s; {small.whole}"
        return Row(
            "thin SVD 30,000,000 × 300 f32",
            "4 GiB",
            ours,
            peer,
            "linear, within 20%",
            large.compute <= 3.6 * small.compute,
        )

    def square_svd(self, job: str, n: int, options: str, seconds: float) -> Row:
        run = self.bench.outcore(f"svd gen:random:{n} --gpu-memory 4GiB {options}", trace=f"svd_{job}")
        measured = self.bench.vendor("gesvdp", SVD_PEER_ORDER, job)
        peer = measured * (n / SVD_PEER_ORDER) ** 3
        return Row(
            f"singular {job} {n:,}² f64",
            "4 GiB",
            f"{run.compute:.1f} s, {peer / run.compute:.1f} times as fast; {run.whole}",
            f"`gesvdp` on resident data: {measured:.1f} s at {SVD_PEER_ORDER:,}, scaled by n³",
            f"{seconds} s",
            run.compute <= seconds,
        )

    def svd_values(self) -> Row:
        return self.square_svd("values", 32768, "", 8)

    def svd_vectors(self) -> Row:
        return self.square_svd("vectors", 16384, "--with-vectors --verify", 5.5)

    def general_small(self) -> Row:
        orders = (100, 300, 1000, 2000)
        times = self.bench.python("small_general", *orders)
        ours, peers = (
            "; ".join(", ".join(f"{1e3 * pair[side]:,.1f}" for pair in pairs) for pairs in times.values())
            for side in (0, 1)
        )
        met = all(time <= 1.2 * peer for pairs in times.values() for time, peer in pairs)
        work = f"{'; '.join(times)}, f64, at {', '.join(map(str, orders))}"
        return Row(
            work,
            "none",
            f"{ours} ms",
            f"the faster of NumPy, and PyTorch with its copies: {peers} ms",
            "1.2 times as long",
            met,
        )

    def inverse_cpu(self) -> Row:
        source = self.bench.folder / "a.npy"
        self.bench.outcore("convert gen:random:8000 -o", source)
        run = self.bench.outcore("inverse --gpus 0", source, trace="inverse_cpu")
        ours = run.report["seconds"]["total"]
        numpy, bare = (self.bench.python_peer(peer, source) for peer in ("numpy_inverse", "openblas_inverse"))
        source.unlink()
        theirs = f"NumPy: {numpy:.2f} s; `dgesv` in the same OpenBLAS: {bare:.2f} s"
        return Row(
            "general inverse 8,000 f64 from `.npy`",
            "no GPU",
            f"{ours:.2f} s; {run.whole}",
            theirs,
            "no slower",
            ours <= bare,
        )
