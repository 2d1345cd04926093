"""Choosing torch's device, and making its work repeatable."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from faultferry.errors import OptionError
from faultferry.options import Device


def choose_device(wanted: Device) -> torch.device:
    cuda = wanted != "cpu" and torch.cuda.is_available()
    if wanted == "cuda" and not cuda:
        raise OptionError("This machine has no CUDA device that torch can use. Use `device` auto or cpu.")
    return torch.device("cuda" if cuda else "cpu")


@contextmanager
def seeded(seed: int, wanted: Device) -> Iterator[torch.device]:
    """Choose the device and seed torch, leaving the caller's random state as it was."""
    device = choose_device(wanted)
    with (
        torch.random.fork_rng(devices=[torch.cuda.current_device()] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
        torch.manual_seed(seed)
        yield device
