"""Reads a recording of any length in bounded memory, by keeping excerpts of a long one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from faultshot.recordings.recording import Recording, Samples
from faultshot.recordings.source import Block, Source

_SHORTEST_EXCERPT, _EXCERPT_SECONDS, _FEWEST_EXCERPTS = 2**15, 3, 4
_STEP_DB = 4


def read_excerpts(source: Source, most: int) -> tuple[Recording, float]:
    """Up to about `most` samples times channels, and their share of all.

    Excerpts of rare levels outlast those of common ones.
    """
    length = max(_SHORTEST_EXCERPT, round(_EXCERPT_SECONDS * source.sample_rate))
    length = min(length, max(_SHORTEST_EXCERPT, most // len(source.channels) // _FEWEST_EXCERPTS))
    kinds: dict[tuple[int, ...], _Reservoir] = defaultdict(_Reservoir)
    held = total = 0
    for number, piece in enumerate(_pieces(source, length)):
        total += piece.samples.size
        held += kinds[_kind(piece.samples)].offer(number, piece)
        while held > most and len((fullest := max(kinds.values(), key=_Reservoir.count)).pieces) > 1:
            held -= fullest.halve()
    kept = sorted((one for kind in kinds.values() for one in kind.pieces), key=lambda one: one[0])
    blocks = (
        replace(piece, after_gap=True) if place and kept[place - 1][0] != number - 1 else piece
        for place, (number, piece) in enumerate(kept)
    )
    return replace(source, blocks=lambda: blocks).read(), held / max(total, 1)


class _Reservoir:
    """Every `stride`-th of the pieces that it is offered."""

    def __init__(self) -> None:
        self.pieces: list[tuple[int, Block]] = []
        self.stride, self.offered = 1, 0

    def count(self) -> int:
        return len(self.pieces)

    def offer(self, number: int, piece: Block) -> int:
        self.offered += 1
        if (self.offered - 1) % self.stride:
            return 0
        # A view would keep its whole block alive.
        self.pieces.append((number, Block(piece.samples.copy(), piece.start, piece.after_gap)))
        return piece.samples.size

    def halve(self) -> int:
        freed = sum(piece.samples.size for _, piece in self.pieces[1::2])
        self.pieces, self.stride = self.pieces[::2], 2 * self.stride
        return freed


def _pieces(source: Source, length: int) -> Iterator[Block]:
    rest: Block | None = None
    for block in source.blocks():
        if rest and block.after_gap:
            yield rest
        elif rest:
            block = Block(np.concatenate([rest.samples, block.samples], axis=1), rest.start, rest.after_gap)
        rest = None
        for at in range(0, block.samples.shape[1], length):
            piece = Block(
                block.samples[:, at : at + length],
                block.start + at / source.sample_rate,
                block.after_gap and not at,
            )
            if piece.samples.shape[1] < length:
                rest = piece
            else:
                yield piece
    if rest:
        yield rest


@np.errstate(all="ignore")
def _kind(samples: Samples) -> tuple[int, ...]:
    """Its level and its peak, in coarse steps."""
    measures = np.array([samples[:, ::7].std(1), np.ptp(samples, axis=1)])
    decibels = np.nan_to_num(20 * np.log10(measures), nan=-600, posinf=600, neginf=-600).mean(1)
    return tuple((decibels // _STEP_DB).astype(int).tolist())
