"""Small tables for the tests of reading."""

import numpy as np


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(scale=100, size=(rows, columns)).round(4).astype(np.float32)


def lines_of(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def write_table(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(",".join(columns) + "\n" + lines_of(*columns.values()), encoding="utf-8")
    return path
