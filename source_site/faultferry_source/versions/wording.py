"""A disclosure in words."""

import numpy as np

from faultferry.cli.wording import in_words
from faultferry.privacy.results import ClassSpectra, Item
from faultferry.service.source_schemas import Disclosure

BARS, COLUMNS = "▁▂▃▄▅▆▇█", 64


@in_words.register
def _disclosure(disclosure: Disclosure) -> str:
    sections = {
        "What a partner can rebuild": [disclosure.summary, *(_drawn(disclosure.spectra) if disclosure.spectra else [])],
        "Tensors": _items(disclosure.tensors),
        "Manifest": _items(disclosure.fields),
        f"Membership audit: {disclosure.membership.verdict}": disclosure.membership.findings(),
        "Differential privacy": disclosure.total.findings(),
    }
    if disclosure.refusal:
        sections["Publishing"] = [disclosure.refusal]
    heading = (
        f"{disclosure.name} version {disclosure.version} is one file of {disclosure.size:,} bytes, with the digest "
        f"{disclosure.digest}.\nIt holds what follows, and a signature once it is published."
    )
    parts = ["\n  ".join([title, *lines]) for title, lines in sections.items()]
    return "\n\n".join([heading, *parts])


def _drawn(spectra: ClassSpectra) -> list[str]:
    """A line of bars for each class. Those of one channel share a scale."""
    lines = []
    for channel, of_classes in spectra.decibels.items():
        bands = np.array_split(np.array([*of_classes.values()]), min(COLUMNS, len(spectra.hertz)), axis=1)
        peaks = np.stack([band.max(1) for band in bands], 1)
        heights = np.interp(peaks, (peaks.min(), peaks.max()), (0, len(BARS) - 1)).round().astype(int)
        lines.append(f"{channel}: 0 to {spectra.hertz[-1]:g} Hz, {peaks.min():.0f} to {peaks.max():.0f} dB")
        lines += (f"    {''.join(BARS[n] for n in row)}  {k}" for k, row in zip(of_classes, heights, strict=True))
    return lines


def _items(items: list[Item]) -> list[str]:
    """Items that reveal the same are told of once."""
    by_meaning: dict[str, list[str]] = {}
    for item in items:
        by_meaning.setdefault(item.reveals, []).append(f"{item.name}: {item.content}")
    return [line for meaning, names in by_meaning.items() for line in (*names, f"    {meaning}")]
