"""Repeat the paper's experiments: print the tables of docs/method/paper.md, and draw its figures.

python -m benchmarks.paper DATA --work WORK [--figures docs/images]
"""

from pathlib import Path

from benchmarks.harness import Runs, parser
from benchmarks.paper import real, synthetic

PARTS = {
    "synthetic": synthetic.both_corpora,
    "curve": synthetic.by_long_documents,
    "traces": synthetic.typical_run,
    "settings": synthetic.by_settings,
    "real": real.comparison,
    "real-curve": real.by_long_documents,
}

if __name__ == "__main__":
    flags = parser(__doc__, PARTS, seeds=10)
    flags.add_argument("--figures", type=Path, default=Path(), help="the folder to draw in")
    options = flags.parse_args()
    options.figures.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        PARTS[part](Runs.of(options), options.figures)
