import pytest
import torch

from faultshot.training.folds import assign_folds
from tests.signals import features


def rows(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape) + shape[0]))


@pytest.mark.parametrize("lengths", [[40], [2], [17, 5, 30]])
def test_few_recordings_are_held_out_in_blocks_of_time(lengths):
    recording = torch.repeat_interleave(torch.tensor(lengths))
    folds = assign_folds(features(rows(sum(lengths), 3), recording), 4)
    for own in folds.split(lengths):
        blocks, sizes = own.unique_consecutive(return_counts=True)
        assert len(blocks) == len(blocks.unique()) == min(4, len(own))
        assert sizes.max() - sizes.min() <= 1


def test_many_recordings_stay_whole_and_every_fold_has_each_domain():
    recording = torch.arange(100).repeat_interleave(3)
    folds = assign_folds(features(rows(300, 5), recording, recording >= 92), 4).view(100, 3)
    assert (folds == folds[:, :1]).all()
    assert folds[92:, 0].bincount().tolist() == [2] * 4
    assert folds[:92, 0].bincount(minlength=4).min() >= 18


def test_near_duplicates_share_a_fold():
    clips = rows(40, 60).repeat(6, 1) + 0.1 * rows(240, 60)
    folds = assign_folds(features(clips), 4).view(6, 40)
    assert (folds == folds[0]).float().mean() > 0.95
    assert len(folds.unique()) == 4
