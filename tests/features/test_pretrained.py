"""Each family on a tiny random config, so that nothing is downloaded."""

import json
import shutil

import pytest
import torch

from faultshot import InputError, Monitor
from faultshot.features.pretrained import from_pretrained
from faultshot.parts.serialise import describe, restore, tensors_of
from tests.folders import predictions, run, sound_folder, tone

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")

LAYERS = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
WAVE = LAYERS | {"conv_dim": (4,) * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
SPEECH = {"d_model": 8, "max_source_positions": 50, "max_target_positions": 4} | {
    f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")
}
TINY = {
    "AST": (LAYERS | {"max_length": 100}, "AST", {"max_length": 100}),
    "Whisper": (SPEECH, "Whisper", {"chunk_length": 1}),
    "Wav2Vec2": (WAVE, "Wav2Vec2", {}),
    "Hubert": (WAVE, "Wav2Vec2", {}),
    "WavLM": (WAVE, "Wav2Vec2", {}),
}


def saved(folder, family):
    settings, extractor_name, options = TINY[family]
    torch.manual_seed(0)
    network = getattr(transformers, f"{family}Model")(
        getattr(transformers, f"{family}Config")(**settings)
    ).eval()
    extractor = getattr(transformers, f"{extractor_name}FeatureExtractor")(**options)
    for part in (network, extractor):
        part.save_pretrained(folder)
    return network, extractor


@pytest.mark.parametrize("family", TINY)
@torch.no_grad()
def test_features_are_the_librarys_own_after_saving_and_loading(tmp_path, family):
    network, extractor = saved(tmp_path, family)
    encoder = from_pretrained(str(tmp_path), layer=1)
    encoder.remember(sample_rate=torch.tensor(16_000.0))
    encoder = restore(json.loads(json.dumps(describe(encoder))), tensors_of(encoder))
    wave = tone(0.05, 0, 16_000)[:, 0]
    inputs = extractor(wave, sampling_rate=16_000, return_tensors="pt")
    tokens = (network.encoder if family == "Whisper" else network)(
        **inputs, output_hidden_states=True
    ).hidden_states[1][0]
    expected = (
        tokens[2:].unflatten(0, (12, 9))[:, :8].mean(1).flatten() if family == "AST" else tokens.mean(0)
    )
    torch.testing.assert_close(encoder(torch.from_numpy(wave)[None, None])[0], expected, atol=1e-4, rtol=1e-3)
    assert encoder(torch.randn(3, 2, 40_000)).shape == (3, 2 * len(expected))


def test_a_monitor_keeps_its_encoder(tmp_path):
    saved(tmp_path / "encoder", "Whisper")
    options = (
        "model=pretrained",
        f"model.stages.encoder.name={tmp_path / 'encoder'}",
        "model.stages.encoder.seconds=0.5",
    )
    metrics = run(
        tmp_path / "out",
        "+experiment=detect",
        f"data.root={sound_folder(tmp_path / 'data', ['fan'])}",
        *options,
    )
    assert metrics["official_score"] > 0.9
    shutil.rmtree(tmp_path / "encoder")
    row = predictions(tmp_path / "out")[0]
    assert Monitor.load(tmp_path / "out/model").predict(row["file"]).score == pytest.approx(
        float(row["score"])
    )


def test_a_model_that_brings_its_own_code_is_refused(tmp_path):
    config = {"model_type": "mine", "auto_map": {"AutoModel": "mine.Model", "AutoConfig": "mine.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "mine.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(InputError, match="its model type is mine"):
        from_pretrained(str(tmp_path))
