"""Makes a monitor's contents from a fitted encoder and healthy windows, for any sensor and method."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace

import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.stretches import Features
from faultshot.monitor.contents import Contents, Excerpts
from faultshot.monitor.enrolment import Enrolment
from faultshot.monitor.labels import check_label
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method, views_of
from faultshot.monitor.profile import Profile, spectra
from faultshot.monitor.screening import Screening
from faultshot.monitor.windows import mirrored
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply, batches, evenly
from faultshot.parts.stage import Stage
from faultshot.training.calibration import calibrate

_STRETCH_SECONDS, _SHORTEST_SPAN = 60, 4
_CROPS = (0.25, 0.5, 0.9, 0.99)
_CROPPED_WINDOWS, _CROPPED_VALUES, _PROFILE_VALUES = 48, 2**21, 2**22


def span_for(layout: Layout, settings: MonitorSettings) -> int:
    """The windows in a stretch: fewer where they are long, so that a slow machine's verdict comes in time."""
    return min(settings.span, max(_SHORTEST_SPAN, int(_STRETCH_SECONDS / layout.seconds)))


def healthy_features(
    features: Examples, encoder: Stage, layout: Layout, settings: MonitorSettings
) -> Features:
    """An encoder's features of windows that lie end to end, with all that fitting a scorer or distance needs."""
    usual = int(features.recording.unique(return_counts=True)[1].median())
    given = {one.name: getattr(features, one.name) for one in fields(Examples)}
    return Features(
        **given, views=views_of(encoder), span=min(span_for(layout, settings), usual), settings=settings
    )


def fitted_distance(distance: Distance, features: Features) -> Distance:
    fitted = copy.deepcopy(distance).eval()
    with torch.no_grad():
        fitted.fit(Features.vectors_of(features))
    return fitted


def build_contents(
    layout: Layout,
    screening: Screening,
    encoder: Stage,
    fit_scorer: Callable[[Features], Stage],
    distance: Distance,
    windows: Examples,
    features: Features,
    *,
    healthy_label: str,
    about: Mapping[str, str | bool],
) -> Contents:
    """Calibrate the scorer, and assemble a monitor's contents.

    Args:
        layout: Of the windows.
        screening: What is usual in the healthy recordings.
        encoder: Fitted.
        fit_scorer: Gives a newly fitted scorer.
        distance: Fitted.
        windows: One machine's healthy windows, end to end.
        features: Of those, from `healthy_features`.
        healthy_label: The verdict on a healthy machine.
        about: What the monitor says of its origin.
    """
    check_label(healthy_label)
    values = layout.window * len(layout.channels)
    rows = evenly(len(windows), min(_CROPPED_WINDOWS, max(8, _CROPPED_VALUES // values)))
    sample = windows.rows[rows]
    cropped = {share: (rows, apply(encoder, _cropped(sample, share))) for share in _CROPS}
    scorer, threshold = calibrate(fit_scorer, distance, features, cropped)
    prototypes = distance.healthy_prototypes(Features.vectors_of(features))
    shown = windows.thinned(max(8, _PROFILE_VALUES // values))
    training = Enrolment(
        healthy_label,
        len(windows),
        prototypes,
        torch.full((len(prototypes),), features.span),
        torch.zeros(len(prototypes)),
        threshold.scatter,
        Profile.of(spectra(batch, layout) for batch in batches(shown.rows)),
        screening,
    )
    method = Method(encoder, scorer, distance).eval()
    excerpts = _excerpts(windows, features, features.settings.kept_values // values)
    return Contents(layout, method, features.settings, threshold, [training], excerpts, about)


def _cropped(windows: Tensor, share: float) -> Tensor:
    length = windows.shape[2]
    return torch.from_numpy(mirrored(windows[..., : math.ceil(share * length)].numpy(), length))


def _excerpts(windows: Examples, features: Features, most: int) -> Excerpts | None:
    """Whole stretches, spread over all recordings."""
    span = features.span
    places = replace(features, rows=torch.zeros(len(features), 1)).stretches(len(features))
    chosen = evenly(len(places.first), most // span if len(windows) > most else len(places.first))
    rows = (places.first[chosen, None] + torch.arange(span).minimum(places.counts[chosen, None] - 1)).unique()
    return Excerpts(windows.rows[rows], windows.recording[rows], windows.start[rows]) if len(rows) else None
