"""A frozen audio encoder from Hugging Face's `transformers`, which is imported only when one is used."""

import math
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soxr
import torch
from pydantic import PositiveFloat, validate_call
from torch import Tensor

from faultshot.errors import InputError
from faultshot.parts.digest import digest
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

_AST, _WHISPER = "audio-spectrogram-transformer", "whisper"
_FAMILIES = {
    _AST: ("ASTModel", "ASTFeatureExtractor"),
    _WHISPER: ("WhisperModel", "WhisperFeatureExtractor"),
    "wav2vec2": ("Wav2Vec2Model", "Wav2Vec2FeatureExtractor"),
    "hubert": ("HubertModel", "Wav2Vec2FeatureExtractor"),
    "wavlm": ("WavLMModel", "Wav2Vec2FeatureExtractor"),
}
"""The library's own classes, by model type. No file can name another, and so none can bring code."""
_FRAMES_PER_SECOND = 100
_SHORTEST_SECONDS = 0.2


class PretrainedEncoder(Stage, kind="pretrained_encoder"):
    """The mean over time of one layer's output, for each channel. Get one with `from_pretrained`.

    A monitor keeps the settings and the weights, so it needs no download.

    Args:
        family: The model type.
        config: The network's settings.
        preprocessor: Its feature extractor's settings.
        layer: Which output to take: 0 is the input of the first transformer layer, and -1 the last output.
        seconds: A longer window is cut into equal pieces of at most this length.
        weights: A hash of the weights, which tells the cache when they have changed.
    """

    sample_rate: Tensor

    def __init__(
        self,
        family: Literal["audio-spectrogram-transformer", "whisper", "wav2vec2", "hubert", "wavlm"],
        config: dict[str, Any],
        preprocessor: dict[str, Any],
        layer: int,
        seconds: PositiveFloat,
        weights: str,
    ) -> None:
        super().__init__()
        network_class, extractor_class = _classes(family)
        settings = network_class.config_class(**_plain(config), attn_implementation=_attention(family))
        if family == _WHISPER:
            from transformers.models.whisper.modeling_whisper import WhisperEncoder

            network_class = WhisperEncoder
        self.network, self.extractor = network_class(settings).eval(), extractor_class(**_plain(preprocessor))
        self.family, self.layer, self.seconds = family, layer, seconds

    def fit(self, healthy: Examples) -> None:
        self.remember(sample_rate=torch.tensor(healthy.sample_rate, dtype=torch.float64))

    def forward(self, windows: Tensor) -> Tensor:
        rate = self.extractor.sampling_rate
        waves = soxr.resample(windows.flatten(0, 1).cpu().numpy().T, float(self.sample_rate), rate).T
        missing = max(0, round(_SHORTEST_SECONDS * rate) - waves.shape[1])
        waves = np.pad(waves, ((0, 0), (0, missing)), mode="symmetric")
        pieces = np.array_split(waves, math.ceil(waves.shape[1] / (self.seconds * rate)), axis=1)
        # One at a time: attention over a long piece takes much memory.
        features = [
            torch.stack([self._embed(piece[row]) for piece in pieces]).mean(0) for row in range(len(waves))
        ]
        return torch.stack(features).reshape(len(windows), -1)

    def _embed(self, wave: np.ndarray) -> Tensor:
        config, rate = self.network.config, self.extractor.sampling_rate
        options = (
            {"max_length": config.max_source_positions * 2 * rate // _FRAMES_PER_SECOND}
            if self.family == _WHISPER
            else {}
        )
        inputs = self.extractor(wave, sampling_rate=rate, return_tensors="pt", **options)
        values = inputs[self.extractor.model_input_names[0]].to(self.sample_rate.device)
        tokens = self.network(values, output_hidden_states=True).hidden_states[self.layer][0]
        frames = len(wave) * _FRAMES_PER_SECOND // rate
        # AST and Whisper pad a piece to a fixed length, and the padding is left out of the mean.
        if self.family == _AST:
            bands = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
            # Each band keeps its own mean, since where in the spectrum a change lies tells faults apart.
            patches = tokens[2:].unflatten(0, (bands, -1))
            return patches[:, : max(1, (frames - config.patch_size) // config.time_stride)].mean(1).flatten()
        return tokens[: frames // 2 if self.family == _WHISPER else None].mean(0)


@validate_call
def from_pretrained(name: str, layer: int = -1, seconds: PositiveFloat = 10.0) -> PretrainedEncoder:
    """Load an encoder from a Hugging Face name, or from a folder that `save_pretrained` wrote.

    Only safetensors weights are read. `layer` and `seconds` are as in `PretrainedEncoder`.
    """
    library = _library()
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        family = library.PretrainedConfig.get_config_dict(source)[0].get("model_type")
        if family not in _FAMILIES:
            raise ValueError(f"its model type is {family}, and we read {', '.join(_FAMILIES)}")
        network_class, extractor_class = _classes(family)
        extractor = extractor_class.from_pretrained(source)
        network, report = network_class.from_pretrained(
            source,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation=_attention(family),
            output_loading_info=True,
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"The encoder {name} cannot be loaded: {str(error).splitlines()[0].rstrip('.')}."
        ) from None
    # The one that may be absent serves only the masking in training.
    if missing := sorted(key for key in report["missing_keys"] if key != "masked_spec_embed"):
        raise InputError(f"The encoder {name} lacks weights, such as {missing[0]}.")
    config = network.config.to_dict()
    weights = (network.encoder if family == _WHISPER else network).state_dict()
    if "masked_spec_embed" in weights:
        weights["masked_spec_embed"].zero_()
    if family == _WHISPER:  # It would pad every piece to 30 s.
        seconds = min(seconds, 2 * config["max_source_positions"] / _FRAMES_PER_SECOND)
        config["max_source_positions"] = math.ceil(max(seconds, _SHORTEST_SECONDS) * _FRAMES_PER_SECOND / 2)
        weights["embed_positions.weight"] = weights["embed_positions.weight"][
            : config["max_source_positions"]
        ]
    elif family == _AST:
        seconds = min(seconds, config["max_length"] / _FRAMES_PER_SECOND)
    if not -(depth := network.config.num_hidden_layers) - 1 <= layer <= depth:
        raise InputError(f"The encoder {name} has no layer {layer}: choose from 0 to {depth}.")
    content = digest(*(tensor.numpy() for tensor in weights.values()))
    encoder = PretrainedEncoder(family, _plain(config), _plain(extractor.to_dict()), layer, seconds, content)
    encoder.network.load_state_dict(weights)
    return encoder


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    """The numbers and names that shape a network, less whatever could choose code to run."""
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in settings.items()
        if isinstance(value, int | float | str | list | tuple)
        and not key.startswith("_")
        and "implementation" not in key
        and key not in ("feature_extractor_type", "processor_class", "transformers_version", "dtype")
    }


def _attention(family: str) -> str:
    return "eager" if family == "wavlm" else "sdpa"


def _classes(family: str) -> tuple[Any, Any]:
    network, extractor = _FAMILIES[family]
    return getattr(_library(), network), getattr(_library(), extractor)


def _library() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError("A pretrained encoder needs an extra: pip install 'faultshot[pretrained]'") from None
    transformers.logging.set_verbosity_error()
    return transformers
