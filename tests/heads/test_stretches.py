import numpy as np
import pytest
import torch

from tests.signals import features

LENGTHS = torch.tensor([3, 8, 21, 1, 100])


@pytest.mark.parametrize("most", [1024, 6])
def test_stretches_are_means_within_one_recording_and_every_recording_has_one(most):
    healthy = features(torch.randn(133, 4), torch.repeat_interleave(LENGTHS), span=8)
    means, counts, first = healthy.stretches(most)
    covered = torch.zeros(133, dtype=torch.bool)
    for mean, count, at in zip(means, counts, first, strict=True):
        (owner,) = healthy.recording[at : at + count].unique()
        assert count == min(8, LENGTHS[owner])
        torch.testing.assert_close(mean, healthy.rows[at : at + count].mean(0))
        covered[at : at + count] = True
    assert len(healthy.recording[first].unique()) == 5
    assert covered.all() if most > 100 else len(first) <= most + 5


def test_scatter_is_the_variance_within_a_state_not_between_states():
    deviations = torch.linspace(0.5, 2, 30)
    rows = deviations * torch.randn(4000, 30) + 50 * (torch.arange(4000)[:, None] // 500 % 2)
    np.testing.assert_allclose(
        features(rows, torch.arange(4000) // 1000).scatter()[0], deviations**2, rtol=0.12
    )
