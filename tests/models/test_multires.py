import math

import pytest
import torch
from sklearn.metrics import silhouette_score

from faultshot.errors import InputError
from faultshot.models.multires import MultiResolutionClassifier, sub_cluster_adacos
from tests.models.fitting import examples, fit

SAMPLES = 1024


def tones(frequencies):
    phase = frequencies[:, None] * torch.arange(SAMPLES) + torch.rand(len(frequencies), 1)
    return (torch.sin(2 * torch.pi * phase) + torch.randn(len(frequencies), SAMPLES))[:, None]


def learn(folder, windows, attribute, **settings):
    healthy = examples(windows, attribute=attribute)
    return fit(MultiResolutionClassifier, healthy, 30, folder, ffts=[64, 256], batch_size=16, **settings)[0]


@pytest.mark.parametrize("labelled", [True, False], ids=["by attribute", "one class, by speed"])
def test_it_learns_to_set_speeds_apart(tmp_path, labelled):
    torch.manual_seed(0)
    speed = torch.arange(66) % 3
    frequencies = 0.2 * torch.tensor([1, 0.93, 1.07])
    attribute = speed * labelled
    windows, unseen = tones(frequencies[attribute]), tones(frequencies[speed])
    with torch.no_grad():
        untrained = silhouette_score(learn(tmp_path, windows, attribute, trained=False)(unseen), speed)
    trained = silhouette_score(learn(tmp_path, windows, attribute)(unseen).detach(), speed)
    assert trained > max(0.3, 2 * untrained)


def test_the_loss_sums_each_classes_centres_and_follows_mixed_labels():
    centres = 3 * torch.eye(4).view(2, 2, 4)
    own = math.exp(math.sqrt(2) * math.log(3))
    first = (own + 1) / (own + 3)
    loss = torch.nn.functional.cross_entropy(
        sub_cluster_adacos(torch.eye(4)[:1], centres), torch.tensor([[0.7, 0.3]])
    )
    assert float(loss) == pytest.approx(-0.7 * math.log(first) - 0.3 * math.log(1 - first))


def test_one_window_is_refused(tmp_path):
    with pytest.raises(InputError, match="add normal clips"):
        learn(tmp_path, torch.randn(1, 1, SAMPLES), torch.zeros(1, dtype=torch.long))
