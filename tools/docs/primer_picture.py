"""Draw the picture of docs/primer.md: Llama 2's pairs at four times its trained window, under three scalings.

python tools/docs/primer_picture.py > docs/primer.svg
"""

import math
from collections.abc import Iterator

DIM = 128
BASE = 10000
TRAINED = 4096
FACTOR = 4
PAIRS = [0, 32, 48, 56, 63]
RADIUS = 36
SEEN = "#9CCBEA"
UNSEEN = "#D55E00"


def frequency(pair: int) -> float:
    return math.pow(BASE, -2 * pair / DIM)


def yarn_divisor(pair: int) -> float:
    fast, slow = (DIM * math.log(TRAINED / (math.tau * turns)) / (2 * math.log(BASE)) for turns in (32, 1))
    ramp = min(max((pair - math.floor(fast)) / (math.ceil(slow) - math.floor(fast)), 0), 1)
    return 1 / (1 - ramp + ramp / FACTOR)


def text(x: int, y: int, words: str, anchor: str = "middle", weight: str = "normal") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'


def on_rim(x: int, y: int, angle: float) -> str:
    return f"{x + RADIUS * math.cos(angle):.1f} {y - RADIUS * math.sin(angle):.1f}"


def sector(x: int, y: int, angle: float, colour: str) -> str:
    if angle >= math.tau:
        return f'<circle cx="{x}" cy="{y}" r="{RADIUS}" fill="{colour}"/>'
    arc = f"A{RADIUS} {RADIUS} 0 {int(angle > math.pi)} 0 {on_rim(x, y, angle)}"
    return f'<path d="M{x} {y}h{RADIUS}{arc}z" fill="{colour}"/>'


def dial(x: int, y: int, pair: int, divisor: float) -> Iterator[str]:
    trained_angle = frequency(pair) * TRAINED
    reached_angle = trained_angle * FACTOR / divisor
    if trained_angle < math.tau and not math.isclose(reached_angle, trained_angle):
        yield sector(x, y, reached_angle, UNSEEN)
    yield sector(x, y, trained_angle, SEEN)
    yield f'<circle cx="{x}" cy="{y}" r="{RADIUS}" fill="none" stroke="#777777"/>'
    hands = "".join(f"M{x} {y}L{on_rim(x, y, position * frequency(pair) / divisor)}" for position in range(4))
    yield f'<path d="{hands}" stroke="#222222" stroke-width="1.5"/>'
    yield text(x, y + RADIUS + 17, "as trained" if divisor == 1 else f"{divisor:.2g} × slower")


def picture() -> Iterator[str]:
    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 490" width="860" height="490"'
    yield ' font-family="sans-serif" font-size="13" fill="#222222">'
    yield f"<title>Five of RoPE's pairs over {TRAINED * FACTOR:,} tokens, unscaled, linear and YaRN</title>"
    yield '<rect width="860" height="490" fill="white"/>'
    columns = {270 + 130 * column: pair for column, pair in enumerate(PAIRS)}
    for y, words in ((46, "Channels"), (64, "Wavelength, in tokens")):
        yield text(16, y, words, "start")
    for x, pair in columns.items():
        yield text(x, 26, f"Pair {pair}", weight="bold")
        yield text(x, 46, f"{pair} and {pair + DIM // 2}")
        yield text(x, 64, f"{math.tau / frequency(pair):,.{0 if pair else 1}f}")

    rows = [
        ("No scaling", "Slow pairs reach angles", "that training never saw.", [1.0] * len(PAIRS)),
        ("Linear", "No new angles, but nearby", "tokens crowd together.", [float(FACTOR)] * len(PAIRS)),
        ("YaRN", "No new angles, and fast", "pairs are left alone.", [yarn_divisor(pair) for pair in PAIRS]),
    ]
    for row, (name, first_line, second_line, divisors) in enumerate(rows):
        y = 130 + 122 * row
        yield f'<path d="M16 {y - 52}H844" stroke="#dddddd"/>'
        yield text(16, y - 14, name, "start", "bold")
        yield text(16, y + 6, first_line, "start")
        yield text(16, y + 24, second_line, "start")
        for (x, pair), divisor in zip(columns.items(), divisors, strict=True):
            yield from dial(x, y, pair, divisor)

    yield '<path d="M16 444H844" stroke="#dddddd"/>'
    keys = [
        (16, 14, SEEN, f"angles seen in training, {TRAINED:,} tokens"),
        (310, 14, UNSEEN, f"new angles, within {TRAINED * FACTOR:,} tokens"),
        (600, 2, "#222222", "positions 0, 1, 2 and 3"),
    ]
    for x, height, colour, words in keys:
        yield f'<rect x="{x}" y="{467 - height // 2}" width="18" height="{height}" fill="{colour}"/>'
        yield text(x + 26, 472, words, "start")
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(picture()))
