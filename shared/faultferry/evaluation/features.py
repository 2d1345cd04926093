"""t-SNE maps of a model's features."""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from faultferry.evaluation.results import FeatureMap
from faultferry.models.model import Model
from faultferry.models.network import in_batches


def project(features: torch.Tensor, seed: int = 0) -> list[tuple[float, float]]:
    tsne = TSNE(perplexity=min(30, len(features) / 3), max_iter=500, init="random", random_state=seed)
    return [(x, y) for x, y in tsne.fit_transform(features.numpy()).astype(float).round(2).tolist()]


def map_as_diagnosed(model: Model, windows: NDArray[np.float32]) -> FeatureMap:
    """`windows` is shaped (windows, channels, size). Each is labelled with the class that this model gives it."""
    network = model.network
    features = in_batches(lambda batch: network.features(network.front_end(batch)), torch.from_numpy(windows))
    labels = [model.manifest.classes[number] for number in in_batches(network.classifier, features).argmax(1).tolist()]
    return FeatureMap(points=project(features), labels=labels, sources=0)
