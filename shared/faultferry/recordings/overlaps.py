"""Recordings that share samples: copies, and clips that were cut with overlap from one longer recording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording, Samples

HEAD, COMPARED = 16, 1024  # samples: of a signal's start that are looked for in the others, and then compared


class Place(NamedTuple):
    """Where a signal was cut from."""

    group: int  # the same for all that overlap, directly or through others
    start: int  # in samples from the start of the group's earliest


def in_fixed_order(recordings: Iterable[Recording]) -> list[Recording]:
    """Without duplicates, in an order independent of names, times and input order. A labelled copy is preferred."""
    copies = defaultdict(list)
    for recording in recordings:
        copies[recording.digest, recording.rate].append(recording)
    ordered = []
    for _, same in sorted(copies.items()):
        labelled = {key(each.label): each for each in same if each.label}
        ordered += [labelled[label] for label in sorted(labelled)] or same[:1]
    return ordered


def places_of(signals: Sequence[Samples]) -> list[Place]:
    """The groups are numbered from 0. A signal that overlaps no other is a group of its own."""
    links = defaultdict(list)
    for first, second, start in overlaps(signals):
        links[first].append((second, start))
        links[second].append((first, -start))
    places: dict[int, Place] = {}
    for group, root in enumerate(number for number in range(len(signals)) if number not in places):
        starts, waiting = {root: 0}, [root]
        for number in waiting:
            for other, shift in links[number]:
                if other not in starts:
                    starts[other] = starts[number] + shift
                    waiting.append(other)
        earliest = min(starts.values())
        places |= {number: Place(group, start - earliest) for number, start in starts.items()}
    return [places[number] for number in range(len(signals))]


def overlaps(signals: Sequence[Samples]) -> Iterator[tuple[int, int, int]]:
    """Two signals, and the sample of the first at which the second starts. Enough of them to link each group."""
    starting = defaultdict(list)
    for number, signal in enumerate(signals):
        if len(signals) > 1 and np.ptp(signal[:HEAD], axis=0).any():
            starting[int(_fingerprints(signal[:HEAD])[0])].append(number)
    is_head = np.zeros(2**20, bool)  # by the top bits of its fingerprint
    is_head[[fingerprint >> 12 for fingerprint in starting]] = True
    for number, signal in enumerate(signals if starting else ()):
        prints, linked_up_to = _fingerprints(signal), 0
        for start in np.flatnonzero(is_head.take(prints >> 12)).tolist():
            for other in starting.get(int(prints[start]), ()) if start >= linked_up_to else ():
                shared = min(len(signal) - start, len(signals[other]), COMPARED)
                if other != number and np.array_equal(signal[start : start + shared], signals[other][:shared]):
                    yield number, other, start
                    if start:  # what starts inside the other is found from there
                        linked_up_to = max(linked_up_to, start + len(signals[other]) - HEAD)


def _fingerprints(signal: Samples) -> NDArray[np.uint32]:
    """One for each run of HEAD samples."""
    odd = np.uint32(0x9E3779B1)
    prints = np.zeros(len(signal), np.uint32)
    for channel in signal.T:
        prints = (prints ^ prints >> 15) * odd + channel.view(np.uint32)
    for power in range(HEAD.bit_length() - 1):
        prints = (prints ^ prints >> 15)[: -(2**power)] * odd + prints[2**power :]
    return (prints ^ prints >> 15) * odd
