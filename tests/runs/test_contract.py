"""What every file in conf/model must do."""

import shutil

import pytest
import torch
from hydra import compose, initialize_config_dir

from faultshot import Monitor
from faultshot.cli.train import CONFIGS
from faultshot.parts.serialise import fingerprint
from tests.folders import predictions, run, signal_folder, sound_folder, tone

MODELS = sorted(path.stem for path in (CONFIGS / "model").glob("*.yaml") if path.stem != "pretrained")


@pytest.mark.parametrize("model", MODELS)
def test_model_keeps_the_contract(model, tmp_path, monkeypatch):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        config = compose("config", [f"model={model}"]).model
    is_sound = config.task == "detection"
    options = (
        ["+experiment=detect"] if is_sound else ["+experiment=diagnose", "data.window=256", "data.step=40"]
    )

    options += ["trials=3"] * (not is_sound and "classifier" not in config)

    def train_afresh(name, test_seed):
        monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / f"cache-{name}"))
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        root = (sound_folder if is_sound else signal_folder)(tmp_path / "data", seed=test_seed)
        metrics = run(tmp_path / name, *options, f"model={model}", f"data.root={root}", "budget.steps=4")
        del metrics["train_seconds"]
        return metrics, predictions(tmp_path / name)

    first = train_afresh("first", test_seed=0)
    assert ("official_score" if is_sound else "accuracy") in first[0]
    is_trained = "budgets" in str(config) and "classifier" not in config
    assert (first[0]["train_steps"] >= 4) == is_trained
    if "classifier" in config or model in ("bigan", "fusion"):  # For the others the last lines show as much.
        assert train_afresh("again", test_seed=0) == first
    if "classifier" in config:
        assert not (tmp_path / "first" / "model").exists()
        return

    folder = "model/fan" if is_sound else "model"
    monitor = Monitor.load(tmp_path / "first" / folder)
    for row in first[1][:3]:
        verdict = monitor.predict(row["file"])
        assert (verdict.label, verdict.score) == (row["label"], pytest.approx(float(row["score"]), rel=1e-5))

    windows = torch.from_numpy(tone(0.05, 7, monitor.layout.window, channels=6).T[:, None].copy())
    with torch.no_grad():
        together, alone = monitor.encoder(windows), torch.cat([monitor.encoder(one[None]) for one in windows])
    torch.testing.assert_close(alone, together, rtol=1e-5, atol=1e-4 * float(together.abs().max()))

    assert train_afresh("other-tests", test_seed=1)[1] != first[1]
    other = Monitor.load(tmp_path / "other-tests" / folder)
    assert fingerprint(other.method) == fingerprint(monitor.method)
    probe = first[1][0]["file"]
    assert other.predict(probe) == monitor.predict(probe)
