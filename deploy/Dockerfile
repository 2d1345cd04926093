ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

ENV PATH=/opt/faultferry/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# torch is by far the largest part, so it has a layer of its own. PyPI's build would add several GB of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /src/
RUN python3 -m venv /opt/faultferry \
    && pip install --no-deps --index-url "$TORCH_INDEX" --constraint /src/constraints.txt torch
COPY . /src
RUN pip install --constraint /src/constraints.txt '/src[cluster,export,instruments]'

# A new volume takes its owner and mode from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 faultferry \
    && install --directory --owner faultferry --mode 700 /homes/source /homes/target /hand-over/source /hand-over/target \
    && install --directory --owner faultferry --mode 700 /homes/ingest \
    && install --directory --owner faultferry --mode 755 /login
USER faultferry
CMD ["faultferry", "demo"]
