"""The cases for the Python package."""

from suite import MIB, Row, Suite


class PythonCases(Suite):
    NAMES = ("python_small", "python_inverse")

    def python_small(self) -> Row:
        times = self.bench.python("small_calls")
        ours, peers = (", ".join(f"{1e3 * pair[side]:.2f}" for pair in times.values()) for side in (0, 1))
        met = all(time - peer < 1e-3 for time, peer in times.values())
        return Row(
            f"100² f64: {', '.join(times)}",
            "none",
            f"{ours} ms",
            f"NumPy: {peers} ms",
            "under 1 ms more",
            met,
        )

    def python_inverse(self) -> Row:
        budget = 2048 * MIB
        run = self.bench.python("inverse", 30000, budget)
        return Row(
            "SPD inverse 30,000 f64, array to array, host 2 GiB",
            "none",
            f"{run['ours']:.2f} s in {run['report']['peak']['gpu'] / 1e9:.1f} GB of GPU memory; "
            f"{run['extra'] // MIB:,} MiB of RSS beyond the arrays",
            f"PyTorch with its copies: {run['peer']:.2f} s in {run['peer_gpu'] / 1e9:.1f} GB",
            "faster, within the budget",
            run["ours"] < run["peer"] and run["extra"] <= budget,
        )
