"""The cases that emulate products on integer tensor cores."""

from suite import Row, Suite

LARGE_GEMM = "gemm gen:random:65536:1 gen:random:65536:2 --gpu-memory 16GiB"


class EmulationCases(Suite):
    NAMES = (
        *("large_gemm", "emulated_gemm", "emulated_cholesky", "emulated_inverse"),
        *("emulated_complex", "emulated_single", "emulated_lu"),
    )

    def against_strict(self, name: str, work: str, job: str, share: float = 0) -> tuple[Row, float, float]:
        """Returns the row for that share of R, and the seconds of the emulated run and of the strict one."""
        strict = self.bench.once(job)
        run = self.bench.outcore(f"{job} --math emulated", trace=name)
        row = self.rate_row(work, run, share, f"strict: {strict.times}")
        ours = f"{row.outcore}; {run.report['result']['emulated']:.0%} emulated"
        return row._replace(outcore=ours), run.compute, strict.compute

    def large_gemm(self) -> Row:
        return self.rate_row("GEMM 65,536 f64", self.bench.once(LARGE_GEMM), 0.90)

    def emulated_gemm(self) -> Row:
        return self.against_strict("emulated_gemm", "emulated GEMM 65,536 f64", LARGE_GEMM, 1.25)[0]

    def emulated_cholesky(self) -> Row:
        job = "cholesky gen:spd:131072 --gpu-memory 16GiB"
        return self.against_strict("emulated_cholesky", "emulated Cholesky 131,072 f64", job, 1.20)[0]

    def emulated_inverse(self) -> Row:
        job = "inverse gen:spd:65536 --assume spd --gpu-memory 16GiB"
        return self.against_strict("emulated_inverse", "emulated SPD inverse 65,536 f64", job, 1.15)[0]

    def emulated_complex(self) -> Row:
        job = "cholesky gen:spd:65536 --dtype c128 --gpu-memory 16GiB"
        return self.against_strict("emulated_complex", "emulated Cholesky 65,536 c128", job, 1.35)[0]

    def emulated_single(self) -> Row:
        job = "cholesky gen:spd:100000 --dtype f32 --gpu-memory 10GiB"
        row, seconds, _ = self.against_strict("emulated_single", "emulated Cholesky 100,000 f32", job)
        return row._replace(target="3.5 s", met=seconds <= 3.5)

    def emulated_lu(self) -> Row:
        job = "lu gen:random:98304 --gpu-memory 24GiB"
        row, seconds, strict = self.against_strict("emulated_lu", "emulated LU 98,304 f64", job)
        return row._replace(target="1.25 times as fast", met=strict >= 1.25 * seconds)
