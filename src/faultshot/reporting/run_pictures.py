"""The pictures of one run."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from sklearn.manifold import TSNE
from sklearn.metrics import roc_curve

from faultshot.evaluation.outcome import Outcome, Prediction
from faultshot.reporting.canvas import GREY, Album, Grid, add_legend, colour, marker, wrap
from faultshot.training.exhibit import Exhibit

TSNE_POINTS = 480
SHOWN_CHANNELS = 6
CLASS_COLOURS = {"normal": colour(0), "anomaly": colour(3), "": GREY}


def draw_run(album: Album, outcome: Outcome, seed: int) -> None:
    metrics: Mapping[str, Any] = outcome.metrics
    if outcome.signals:
        _signals(album, outcome)
    if (windows := outcome.windows) and len(tested := np.unique(windows.truth)) > 1:
        _tsne(album, {metrics["conditions"][n]: windows.embeddings[windows.truth == n] for n in tested}, seed)
    if "confusion" in metrics:
        _confusion(album, metrics["conditions"], np.array(metrics["confusion"], dtype=float))
    if "conditions" not in metrics and outcome.predictions:
        by_machine = defaultdict(list)
        for row in outcome.predictions:
            by_machine[row.machine].append(row)
        _histograms(album, by_machine)
        if scored := {name: by_machine[name] for name in metrics.get("machines", {})}:
            _roc_curves(album, scored)
    if outcome.losses:
        _losses(album, outcome.losses)
    for number, exhibit in enumerate(outcome.exhibits, 1):
        draw = {"signals": _exhibit_signals, "spectrograms": _exhibit_spectrograms}[exhibit.kind]
        draw(album, f"exhibit_{number}", exhibit)


def _signals(album: Album, outcome: Outcome) -> None:
    """A row for each condition in one panel, which draws many times faster than a panel for each."""
    labels = outcome.channel_labels[:SHOWN_CHANNELS]
    windows = np.stack(list(outcome.signals.values()))[:, :SHOWN_CHANNELS]
    windows = windows - windows.mean((0, 2), keepdims=True)
    spacing = 2 * float(np.abs(windows).max()) or 1.0
    seconds = np.arange(windows.shape[2]) / outcome.sample_rate
    caption = (
        "One training window of each condition, from a random moment, all on the same scale: the rows lie "
        f"{spacing:.3g} apart in the signal's units. Each channel's mean over all conditions is taken off."
    )
    if len(labels) < len(outcome.channel_labels):
        caption += f" The first {len(labels)} of {len(outcome.channel_labels)} channels are shown."
    size = 9.0, min(14.0, 1.2 + max(0.45 * len(windows), min(3.5, 1.2 * len(windows))))
    with album.draw("signals", "Signals by condition", caption, size) as figure:
        axes = figure.add_subplot(xlabel="Time (s)", ylim=(0.5 - len(windows), 0.5))
        rows = -np.arange(len(windows))
        lines = [
            axes.plot(seconds, channel.T / spacing + rows, color=colour(i), linewidth=0.6)[0]
            for i, channel in enumerate(windows.swapaxes(0, 1))
        ]
        axes.set_yticks(rows, [wrap(name, 24) for name in outcome.signals])
        axes.margins(x=0)
        add_legend(figure, dict(zip(labels, lines, strict=True)))


def _tsne(album: Album, features: Mapping[str, np.ndarray], seed: int) -> None:
    most = min(max(5, TSNE_POINTS // len(features)), 100)
    chosen = [
        rows[np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)] for rows in features.values()
    ]
    points = np.concatenate([rows.reshape(len(rows), -1) for rows in chosen]).astype(np.float64)
    if min(points.shape) < 2 or not np.ptp(points, axis=0).any():
        return
    points = (points - points.mean(0)) / points.std(0).max()
    perplexity = min(30, (len(points) - 1) / 3)
    plane = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=seed % 2**32).fit_transform(
        points
    )
    caption = (
        f"The feature vectors of {len(points)} test windows, laid out in a plane so that neighbours stay "
        "neighbours. Conditions that mix here are hard to tell apart. Sizes and gaps are not to scale, so "
        "separate islands alone do not promise a high accuracy."
    )
    with album.draw("tsne", "Feature space (t-SNE)", caption, (6.4, 4.4)) as figure:
        axes = figure.add_subplot(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#c9ced6")
        islands = np.split(plane.T, np.cumsum([len(rows) for rows in chosen])[:-1], axis=1)
        dots = {
            name: axes.scatter(x, y, s=20, color=colour(i), marker=marker(i), alpha=0.8, linewidths=0)
            for i, (name, (x, y)) in enumerate(zip(features, islands, strict=True))
        }
        add_legend(figure, dots, columns=1 + len(dots) // 22, beside=True)


def _confusion(album: Album, conditions: Sequence[str], windows: np.ndarray) -> None:
    shares = 100 * windows / windows.sum(1, keepdims=True).clip(min=1e-9)
    names = [wrap(name, 24) for name in conditions]
    side = min(12.0, 2.2 + 0.3 * len(names) + 0.06 * min(24, max(map(len, names))))
    caption = "Each row splits a condition's test windows by the name they were given. Right names lie on the diagonal."
    with album.draw("confusion", "Confusion, in % of test windows", caption, (side + 1, side)) as figure:
        axes = figure.add_subplot(xlabel="Named as", ylabel="True condition")
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(shares >= 0.05):
            share = shares[row, column]
            ink = "white" if share > 62 else "black"
            text = f"{share:.1f}".removesuffix(".0")
            axes.text(column, row, text, ha="center", va="center", size=7.5, color=ink, in_layout=False)


def _roc_curves(album: Album, machines: Mapping[str, list[Prediction]]) -> None:
    grid = Grid(list(machines), 5, (2.2, 2.1) if len(machines) > 3 else (3.2, 2.9))
    caption = (
        "Anomalies found against false alarms, as the threshold moves. A domain's curve sets its normal "
        "clips against all anomalies. The diagonal is chance, and the shaded strip is what pAUC measures."
    )
    with album.draw("roc", "ROC curves", caption, grid.size) as figure:
        entries: dict[str, Any] = {}
        for machine, axes in grid.panels(figure, "False alarms (%)", "Anomalies found (%)").items():
            normal, anomalies = (
                [r for r in machines[machine] if r.truth == t] for t in ("normal", "anomaly")
            )
            axes.axvspan(0, 10, color="#eef1f5")
            axes.plot([0, 100], [0, 100], color=GREY, linewidth=0.6, linestyle=":")
            for domain in sorted({row.domain for row in normal}):
                rows = anomalies + [row for row in normal if row.domain == domain]
                false, found, _ = roc_curve([r.truth == "anomaly" for r in rows], [r.score for r in rows])
                label = f"{domain} domain" if domain else "all clips"
                (entries[label],) = axes.plot(100 * false, 100 * found, color=colour(domain == "target"))
            point = (100 * np.mean([r.label != "normal" for r in rows]) for rows in (normal, anomalies))
            (entries["the threshold in use"],) = axes.plot(*point, "o", color="black", markersize=5)
        add_legend(figure, entries)


def _histograms(album: Album, machines: Mapping[str, list[Prediction]]) -> None:
    grid = Grid(list(machines), 5, (2.2, 1.8) if len(machines) > 3 else (3.2, 2.4))
    caption = "The test clips' scores, on a log scale. A clip to the right of the threshold raises an alarm."
    with album.draw("scores", "Anomaly scores", caption, grid.size) as figure:
        entries: dict[str, Any] = {}
        for machine, axes in grid.panels(figure, "Score", "Clips").items():
            scores = np.array([row.score for row in machines[machine]]).clip(1e-3, 1e9)
            truths = np.array([row.truth for row in machines[machine]])
            edges = np.geomspace(min(scores.min(), 1) / 1.05, max(scores.max(), 1) * 1.05, 31)
            for truth, ink in CLASS_COLOURS.items():
                if truth in truths:
                    clips, _ = np.histogram(scores[truths == truth], edges)
                    entries[truth or "unlabelled"] = axes.stairs(
                        clips, edges, fill=True, color=ink, alpha=0.55
                    )
            threshold = axes.axvline(1, color="black", linewidth=1, linestyle="--")
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if edges[-1] < 60 * edges[0] else (1,)))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{score:g}"))
            axes.locator_params("y", integer=True)
        add_legend(figure, entries | {"threshold": threshold})


def _losses(album: Album, losses: Mapping[str, list[dict[str, float]]]) -> None:
    grid = Grid(list(losses), 4, (2.6, 1.9) if len(losses) > 2 else (4.2, 2.4))
    caption = "The losses that were logged, in each training that the model needed."
    with album.draw("losses", "Training losses", caption, grid.size) as figure:
        entries: dict[str, Any] = {}
        for training, axes in grid.panels(figure, "Batch", "Loss").items():
            rows = losses[training]
            axes.locator_params("x", integer=True)
            for name in dict.fromkeys(name for row in rows for name in row if name != "step"):
                ink = entries[name].get_color() if name in entries else colour(len(entries))
                points = np.array([(row["step"], row[name]) for row in rows if name in row])
                (entries[name],) = axes.plot(*points.T, color=ink, linewidth=1, marker=".", markersize=2)
        add_legend(figure, entries)


def _exhibit_signals(album: Album, name: str, exhibit: Exhibit) -> None:
    grid = Grid(list(exhibit.panels), 2, (5.0, 2.1))
    with album.draw(name, exhibit.title, exhibit.caption, grid.size) as figure:
        panels = list(grid.panels(figure, "Sample", "Value").values())
        for axes, lines in zip(panels, exhibit.panels.values(), strict=True):
            for i, line in enumerate(lines.detach().float().cpu().numpy()):
                axes.plot(line, color=colour(i), linewidth=0.7)
            axes.margins(x=0)
        _share_scale(panels)


def _exhibit_spectrograms(album: Album, name: str, exhibit: Exhibit) -> None:
    grid = Grid(list(exhibit.panels), 4, (2.6, 1.9))
    decibels = [panel.detach().float().cpu().numpy() for panel in exhibit.panels.values()]
    low, high = np.percentile(np.concatenate([panel.ravel() for panel in decibels]), [1, 99.9])
    with album.draw(name, exhibit.title, exhibit.caption, grid.size) as figure:
        panels = list(grid.panels(figure, "Time (frame)", "Frequency (band)").values())
        for axes, panel in zip(panels, decibels, strict=True):
            image = axes.imshow(panel, origin="lower", aspect="auto", cmap="magma", vmin=low, vmax=high)
        figure.colorbar(image, ax=panels, label="Level (dB)", aspect=30, pad=0.015)


def _share_scale(panels: Collection[Axes]) -> None:
    limits = np.array([axes.get_ylim() for axes in panels])
    for axes in panels:
        axes.set_ylim(limits.min(), limits.max())
