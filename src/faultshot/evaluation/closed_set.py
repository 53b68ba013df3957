"""The printer paper's protocol: name each test window after the nearest prototype, over many draws of the shots."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from faultshot.data.signals import SignalData
from faultshot.data.splits import longest_segment
from faultshot.errors import NotApplicableError
from faultshot.evaluation.one_shot import class_metrics, detectability, nearest_shots
from faultshot.evaluation.outcome import DiagnosisMetrics, Outcome, RecordingMetrics, WindowResults
from faultshot.heads.distance import Distance
from faultshot.parts.digest import derive_seed
from faultshot.parts.examples import Examples

Embed = Callable[[Examples], Tensor]
"""From raw windows to their features (windows, d)."""
Classify = Callable[[Tensor], Tensor]
"""From features (windows, d) to the numbers of their conditions (trials, windows)."""
Learn = Callable[[Mapping[str, Examples]], Classify]
"""Makes a classifier from the labelled windows of each condition, which are numbered in their order."""

_VALIDATION_WINDOWS = 32


def evaluate_closed_set(
    data: SignalData,
    embed: Embed,
    distance: Distance,
    *,
    shots: int,
    trials: int,
    supervised: Learn | None = None,
) -> Outcome:
    """The metrics and the material for pictures. The verdicts on whole files are left for the caller to add.

    Args:
        data: Set up already. With no faults to tell apart, nothing is embedded.
        embed: The fitted encoder.
        distance: From features (n, d) and prototypes (k, d) to distances (n, k).
        shots: The training windows of a condition whose mean is its prototype.
        trials: How often the shots are drawn.
        supervised: A classifier that learns from all labelled windows, in place of the prototypes.
    """
    layout, conditions = data.layout, list(data.train)
    pools = {name: data.labelled_windows(name) for name in conditions}
    metrics = DiagnosisMetrics(
        scenario=data.scenario.name,
        conditions=conditions,
        health_windows=len(data.health),
        health_seconds=sum(run.shape[1] for run in data.health_windows.segments()) / layout.sample_rate,
        window=layout.window,
    )
    outcome = Outcome(
        metrics,
        predictions=[],
        sample_rate=layout.sample_rate,
        signals={
            name: pool.rows[draw_shots(pool, name, data.seed, 1, 1)[0]][0].numpy()
            for name, pool in pools.items()
        },
        channel_labels=[
            f"{channel} ({unit})" if unit else channel
            for channel, unit in zip(layout.channels, layout.units, strict=True)
        ],
    )
    if len(conditions) == 1:
        return outcome

    fewest = min(pools, key=lambda name: len(pools[name]))
    if not supervised and len(pools[fewest]) < shots:
        raise NotApplicableError(
            f"shots={shots} is more than the {len(pools[fewest])} training windows of {fewest}: "
            "lower shots, data.step or data.window."
        )

    def by_prototypes(labelled: Mapping[str, Examples]) -> Classify:
        prototypes = [
            _prototypes(pool, draw_shots(pool, name, data.seed, shots, trials), embed)
            for name, pool in labelled.items()
        ]
        return lambda features: nearest_shots(distance, features, torch.stack(prototypes, dim=1))

    learn = supervised or by_prototypes
    metrics["shots"] = "all" if supervised else shots
    if (accuracy := _validation_accuracy(pools, embed, learn)) is not None:
        metrics["val_accuracy"] = accuracy
    _test(outcome, data, embed, distance, learn(pools))
    return outcome


def draw_shots(pool: Examples, condition: str, seed: int, shots: int, trials: int) -> Tensor:
    """Distinct rows of the pool (shots, trials), the same for every method. More shots add to those of fewer."""
    generator = torch.Generator().manual_seed(derive_seed(seed, "shots", condition))
    first = torch.randint(len(pool), (1, trials), generator=generator)
    if shots == 1:
        return first
    steps = [1 + torch.randperm(len(pool) - 1, generator=generator)[: shots - 1] for _ in range(trials)]
    return torch.cat([first, (first + torch.stack(steps, dim=1)) % len(pool)])


def _prototypes(pool: Examples, drawn: Tensor, embed: Embed) -> Tensor:
    rows, places = drawn.unique(return_inverse=True)
    features = embed(pool.select(rows))
    return torch.stack([features[trial].mean(0) for trial in places.T])


def _validation_accuracy(pools: Mapping[str, Examples], embed: Embed, learn: Learn) -> float | None:
    """Among the conditions whose training windows can be split in two; None with fewer than two of them."""
    splits = {name: split for name, pool in pools.items() if all(map(len, split := _split(pool)))}
    if len(splits) < 2:
        return None
    classify = learn({name: labelled for name, (labelled, _) in splits.items()})
    recalls = [
        (classify(embed(held.thinned(_VALIDATION_WINDOWS))) == number).double().mean()
        for number, (_, held) in enumerate(splits.values())
    ]
    return torch.stack(recalls).mean().item()


def _split(pool: Examples) -> tuple[Examples, Examples]:
    """Two parts that share no sample: the last recording and the others, or the halves of a lone one."""
    last = pool.recording == pool.recording.max()
    if not last.all():
        return pool.select(~last), pool.select(last)
    middle = (pool.start.min() + pool.start.max() + pool.window) // 2
    return pool.select(pool.start + pool.window <= middle), pool.select(pool.start >= middle)


def _test(outcome: Outcome, data: SignalData, embed: Embed, distance: Distance, classify: Classify) -> None:
    conditions = list(data.train)
    # A fault that only the tests have gets a verdict, but no place among the prototypes.
    tests = [(name, recording) for name in conditions for recording in data.test.get(name, [])]
    features, starts, labels, truths, names = [], [], [], [], []
    per_recording = []
    for name, recording in tqdm(tests, "Embedding test windows", leave=False, delay=1, disable=None):
        row = RecordingMetrics(recording=data.short_name(recording), condition=name, windows=0, accuracy=None)
        per_recording.append(row)
        if longest_segment([recording]) >= data.layout.window:
            windows, number = data.test_windows(recording), conditions.index(name)
            features.append(embed(windows))
            labels.append(classify(features[-1]).short())
            starts.append(windows.start)
            truths.append(torch.full((len(windows),), number))
            names += [row["recording"]] * len(windows)
            row["windows"], row["accuracy"] = len(windows), (labels[-1] == number).double().mean().item()
    metrics = cast(DiagnosisMetrics, outcome.metrics)
    if per_recording:
        metrics["per_recording"] = per_recording
    if not features:
        return
    embeddings, predicted, truth = torch.cat(features), torch.cat(labels, dim=1), torch.cat(truths)
    metrics |= class_metrics(predicted.long(), truth, conditions)
    clusters = {conditions[number]: embeddings[truth == number] for number in truth.unique().tolist()}
    metrics["detectability"] = detectability(distance, clusters, data.healthy_label)
    outcome.windows = WindowResults(
        np.array(names), torch.cat(starts).numpy(), truth.numpy(), predicted.numpy(), embeddings.numpy()
    )
