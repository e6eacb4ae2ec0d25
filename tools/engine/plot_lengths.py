"""Draw the table that `posenc_engine lengths` prints.

build/release/bin/posenc_engine lengths | python tools/engine/plot_lengths.py docs/extending-context.svg
"""

import argparse
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

ROW = re.compile(r"(\D+?)((?: +\d+\.\d+){4})")
MULTIPLES = [1, 2, 4, 8]
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#555555", "#CC79A7", "#E69F00", "#D55E00", "#0072B2", "#009E73"]
MARKERS = "ovs^Do"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    matches = [ROW.fullmatch(line.rstrip()) for line in sys.stdin]
    rows = {match[1]: [float(figure) for figure in match[2].split()] for match in matches if match}
    if not rows:
        parser.error("standard input holds no table from `posenc_engine lengths`")

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "posenc", "font.size": 10})
    figure, (whole, close) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    for axes, title in ((whole, "All policies, logarithmic"), (close, "Close up")):
        for (name, figures), colour, marker in zip(rows.items(), COLOURS, MARKERS, strict=False):
            axes.plot(MULTIPLES, figures, color=colour, marker=marker, markersize=5, label=name)
        axes.set_xscale("log", base=2)
        axes.set_xticks(MULTIPLES, [f"{multiple}×" for multiple in MULTIPLES])
        axes.set(title=title, xlabel="length, in trained lengths")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#E5E5E5")
    whole.set(yscale="log", ylabel="perplexity a byte (lower is better)")
    whole.set_yticks([3, 5, 10, 20, 50], ["3", "5", "10", "20", "50"])
    whole.minorticks_off()
    best = min(min(figures) for figures in rows.values())
    close.set_ylim(0.97 * best, 1.37 * best)
    figure.legend(*whole.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
