"""What is kept of old diagnoses."""

from faultferry.site.store.site import Site


def thin_old_diagnoses(site: Site) -> None:
    """Every worker calls it every few seconds."""
