"""A disclosure in words."""

from faultferry.cli.wording import in_words
from faultferry.privacy.results import Item
from faultferry.service.source_schemas import Disclosure


@in_words.register
def _disclosure(disclosure: Disclosure) -> str:
    sections = {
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


def _items(items: list[Item]) -> list[str]:
    """Items that reveal the same are told of once."""
    by_meaning: dict[str, list[str]] = {}
    for item in items:
        by_meaning.setdefault(item.reveals, []).append(f"{item.name}: {item.content}")
    return [line for meaning, names in by_meaning.items() for line in (*names, f"    {meaning}")]
