"""The cases for mixed precision."""

from suite import Row, Suite


class MixedCases(Suite):
    NAMES = ("refine", "half")

    def refine(self) -> Row:
        job = "solve gen:spd:131072 gen:random:131072x1 --assume spd --refine --gpu-memory 16GiB"
        run = self.bench.outcore(job, trace="refine")
        result, stages = run.report["result"], run.report["stages"]
        ours = f"{self.speed(run.compute, 131072**3 / 3)}: factor {stages['factor']:.1f} s"
        ours += f", {result['iterations']} iterations {stages['refine']:.1f} s; {run.whole}"
        met = run.compute <= 5.5 and not result["fallback"]
        return Row("refined SPD solve 131,072", "16 GiB", ours, "", "5.5 s", met)

    def half(self) -> Row:
        job = "gemm gen:random:98304:1 gen:random:98304:2 --dtype f32 --math bf16 --gpu-memory 16GiB"
        peer = 2 * 16384**3 / self.bench.vendor("gemm", 16384, "bf16")
        run = self.bench.outcore(job, trace="half")
        ours = f"{run.compute:.2f} s, {run.rate / 1e12:.0f} TFLOP/s, {run.rate / peer:.0%}"
        ours += f"; {run.whole}"
        theirs = f"cuBLAS on resident data at 16,384: {peer / 1e12:.0f} TFLOP/s"
        return Row("bf16 GEMM 98,304", "16 GiB", ours, theirs, "70%", run.rate >= 0.7 * peer)
