"""What a site counts for Prometheus."""

from collections.abc import Iterable

from prometheus_client import Counter

DIAGNOSES = Counter("faultferry_diagnoses", "Recordings diagnosed, by the class that was answered.", ["label"])


def count_diagnoses(labels: Iterable[str]) -> None:
    for label in labels:
        DIAGNOSES.labels(label).inc()
