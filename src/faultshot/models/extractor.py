"""Takes a trained MobileFaceNet from a saved monitor."""

from pathlib import Path

import torch

from faultshot.errors import InputError
from faultshot.features.log_mel import LogMel
from faultshot.monitor.monitor import Monitor
from faultshot.networks.mobilefacenet import MobileFaceNet
from faultshot.parts.examples import Examples
from faultshot.recordings.conform import same_rate


def reused_extractor(folder: str, healthy: Examples, shape: tuple[int, int]) -> MobileFaceNet:
    """The monitor's network, if it was trained on log-mels like these, which have `shape`."""
    donor, where = Monitor.load(Path(folder).expanduser()), f"extractor_from={folder}"
    parts = {type(part): part for part in donor.encoder.modules()}
    extractor = parts.get(MobileFaceNet)
    if not isinstance(extractor, MobileFaceNet):
        raise InputError(f"{where} holds no MobileFaceNet: name a monitor of model=mobilefacenet_ae.")
    rate = donor.layout.sample_rate
    if not same_rate(rate, healthy.sample_rate):
        raise InputError(
            f"{where} was trained at {rate:g} Hz and these sounds are at {healthy.sample_rate:g} Hz: "
            f"set data.sample_rate={rate:g} if they are higher, or train a new extractor."
        )
    if parts[LogMel](torch.zeros(1, 1, healthy.window)).shape[1:] != shape:
        raise InputError(f"{where} was trained on other log-mels: give model.stages.log_mel its settings.")
    return extractor
