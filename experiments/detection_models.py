"""Detection models and scorers side by side, for docs/detection.md.

python -m experiments.detection_models DATA [--seeds 3]    # a folder with sounds/
"""

import argparse
from pathlib import Path
from statistics import mean

from experiments.jobs import run_job
from experiments.tables import write_table

_FIXED = ((), ("scorer=nearest",), ("scorer=nearest", "scorer.density_neighbours=4"), ("scorer=mahalanobis",))
_SEEDED = (
    ("scorer=autoencoder",),
    ("model=multires",),
    ("model=multires", "model.scorer.skip_twins=true"),
    ("model=multires", "model.scorer.density_neighbours=0"),
    ("model=multires", "model.stages.encoder.trained=false"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    rows = []
    for overrides in _FIXED + _SEEDED:
        runs = [
            run_job("+experiment=detect", f"data.root={args.data / 'sounds'}", f"seed={seed}", *overrides)
            for seed in range(args.seeds if overrides in _SEEDED else 1)
        ]
        machines = list(runs[0]["machines"])
        columns = [[run["machines"][name]["official_score"] for run in runs] for name in machines]
        columns += [[run[key] for run in runs] for key in ("false_alarm_rate", "recall")]
        title = f"`{' '.join(overrides)}`" if overrides else "The default"
        rows.append([title, len(runs), *map(_mean_and_range, columns)])
    write_table("detection.md", "models", ["Run", "Seeds", *machines, "False alarms", "Recall"], rows)


def _mean_and_range(values: list[float]) -> str:
    spread = f" ({100 * min(values):.0f} to {100 * max(values):.0f})" if len(values) > 1 else ""
    return f"{100 * mean(values):.1f}{spread}"


if __name__ == "__main__":
    main()
