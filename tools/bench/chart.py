"""The bar chart of docs/performance.md."""

from collections.abc import Mapping

BARS = {"apply": ("posenc", "#0b6bcb"), "onnxruntime": ("ONNX Runtime", "#e08a1e"), "ggml": ("ggml", "#8a8f98")}
PANELS = {"f32_half": "f32, half-split", "f32_interleaved": "f32, interleaved", "f16_half": "f16, half-split"}
LEFT, PANEL, BAR, TOP = 150, 240, 14, 84
LONGEST = 36  # Multiples of the floor; a longer bar is cut off, and keeps its number.
UNIT = (PANEL - 50) / LONGEST


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{content}</text>'


def draw(cases: Mapping[str, Mapping[str, float]], sizes: Mapping[str, str]) -> str:
    group = (len(BARS) + 1) * BAR
    width, height = LEFT + len(PANELS) * PANEL, TOP + len(sizes) * group
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        'font-size="12"><rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "Time to rotate Q and K, in passes over the same bytes (less is better)", 'font-size="15"'),
    ]
    for index, (label, colour) in enumerate(BARS.values()):
        parts.append(f'<rect x="{12 + 130 * index}" y="34" width="12" height="12" fill="{colour}"/>')
        parts.append(text(30 + 130 * index, 45, label))
    for row, label in enumerate(sizes.values()):
        parts.append(text(LEFT - 10, TOP + row * group + 1.8 * BAR, label, 'text-anchor="end"'))
    for column, (kind, title) in enumerate(PANELS.items()):
        x = LEFT + column * PANEL
        parts.append(text(x, TOP - 10, title, 'font-weight="bold"'))
        for row, size in enumerate(sizes):
            for index, (counter, (_, colour)) in enumerate(BARS.items()):
                if (value := cases[f"main/{kind}/{size}"].get(counter)) is None:
                    continue
                y, length = TOP + row * group + index * BAR, min(value, LONGEST) * UNIT
                parts.append(f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{colour}"/>')
                parts.append(text(x + length + 4, y + BAR - 4, f"› {value:.0f}" if value > LONGEST else f"{value:.1f}"))
    return "\n".join([*parts, "</svg>\n"])
