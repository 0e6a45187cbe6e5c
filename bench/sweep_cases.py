"""Cholesky's rate against the matrix's size and against the GPU's cap, as plots."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

from plots import Points, line_plot
from suite import Row, Suite

ORDERS = (8192, 16385, 25000, 32769, 49151, 65536, 98304, 131072)
CAPS = (1, 2, 4, 8, 16, 32, 72)


def worst_dip(points: Points) -> float:
    """The most that a rate falls from one point to the next."""
    return max(0.0, *(1 - after / before for (_, before), (_, after) in pairwise(points)))


class SweepCases(Suite):
    NAMES = ("sizes", "caps")

    def rate(self, order: int, cap: int, options: str = "") -> float:
        return self.bench.once(f"cholesky gen:spd:{order} --gpu-memory {cap}GiB{options}").rate / 1e12

    def peer_rates(self) -> Points:
        points = []
        for order in ORDERS:
            try:
                points.append((order, order**3 / 3e12 / self.bench.vendor("potrf", order)))
            except subprocess.CalledProcessError:  # the matrix does not fit
                break
        return points

    def draw(
        self, name: str, title: str, x_label: str, ticks: Sequence[int], curves: Mapping[str, Points]
    ) -> None:
        print(name, curves, file=sys.stderr)
        if self.bench.plots:
            (self.bench.plots / f"{name}.svg").write_text(line_plot(title, x_label, ticks, curves))

    def sizes(self) -> Row:
        real = [(order, self.rate(order, 16)) for order in ORDERS]
        in_complex = [(order, self.rate(order, 16, " --dtype c128")) for order in ORDERS[:5]]
        curves = {
            "Outcore under a cap of 16 GiB, from and to the host": real,
            "cuSOLVER, with the whole matrix on the GPU": self.peer_rates(),
            "Outcore in c128": in_complex,
        }
        self.draw("rate-by-size", "Cholesky in f64", "order", [2**power for power in range(13, 18)], curves)
        dip = max(worst_dip(real), worst_dip(in_complex))
        ours = f"the worst fall from one order to the next is {dip:.0%}"
        return Row("Cholesky 8,192 to 131,072, f64 and c128", "16 GiB", ours, "", "no cliff", dip < 0.1)

    def caps(self) -> Row:
        points = [(cap, self.rate(65536, cap)) for cap in CAPS]
        peer = 65536**3 / 3e12 / self.bench.vendor("potrf", 65536)
        curves = {
            "Outcore, from and to the host": points,
            "cuSOLVER, with the whole matrix of 32 GiB on the GPU": [
                (cap, peer) for cap in CAPS if cap >= 32
            ],
            "R": [(cap, self.ceiling / 1e12) for cap in (CAPS[0], CAPS[-1])],
        }
        self.draw("rate-by-cap", "Cholesky 65,536 in f64", "GPU cap, GiB", CAPS, curves)
        ours = f"{', '.join(f'{rate:.1f}' for _, rate in points)} TFLOP/s"
        caps = f"{', '.join(map(str, CAPS))} GiB"
        return Row("Cholesky 65,536 f64", caps, ours, "", "no cliff", worst_dip(points) < 0.1)
