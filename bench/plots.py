"""Line plots as SVG, with a logarithmic x axis and a y axis from 0."""

import math
from collections.abc import Mapping, Sequence
from html import escape

Points = Sequence[tuple[float, float]]
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 400, 60, 24, 40, 56
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#666666")


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def line_plot(title: str, x_label: str, ticks: Sequence[int], curves: Mapping[str, Points]) -> str:
    """The y axis is in TFLOP/s."""
    xs = [x for points in curves.values() for x, _ in points]
    low, high = math.log(min(xs)), math.log(max(xs))
    top = 10 * math.ceil(max(y for points in curves.values() for _, y in points) / 10)
    floor = HEIGHT - BOTTOM

    def place(x: float, y: float) -> tuple[float, float]:
        return LEFT + (math.log(x) - low) / (high - low) * (WIDTH - LEFT - RIGHT), floor - y / top * (
            floor - TOP
        )

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 22, title, more='font-size="15"'),
        text(WIDTH / 2, HEIGHT - 12, x_label),
        text(-HEIGHT / 2, 18, "TFLOP/s", more='transform="rotate(-90)"'),
        *(text(place(x, 0)[0], floor + 20, f"{x:,}") for x in ticks),
    ]
    for rate in range(0, top + 1, 10):
        y = place(min(xs), rate)[1]
        parts += [
            f'<path d="M{LEFT} {y:.0f}H{WIDTH - RIGHT}" stroke="#ddd"/>',
            text(LEFT - 8, y + 4, str(rate), "end"),
        ]
    for row, ((name, points), colour) in enumerate(zip(curves.items(), COLOURS, strict=False)):
        places = [place(*point) for point in points]
        path = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>' for x, y in places]
        parts.append(
            text(WIDTH - RIGHT - 8, floor - 18 * (len(curves) - row) + 6, name, "end", f'fill="{colour}"')
        )
    return "\n".join([*parts, "</svg>\n"])
