# Three images: `api` has no torch, `worker` has torch for the CPU, and `complete` has everything, with CUDA.
# Each installs what changes least first, so that an edit of the source installs only Reprior again.
FROM docker.io/library/python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_PIP_SYSTEM_PYTHON=1 UV_COMPILE_BYTECODE=1
ENV REPRIOR_DATA_DIR=/data HF_HOME=/data/encoders PYTHONUNBUFFERED=1
# A new volume takes its owner from this folder.
RUN useradd --uid 10001 --create-home reprior && install -d -o reprior -g reprior /data
WORKDIR /src

FROM base AS source
COPY pyproject.toml README.md ./
COPY light light
COPY reprior reprior
COPY service service
COPY worker worker

FROM base AS api
COPY requirements.lock light/pyproject.toml ./
# This drops the installer, the packages' own tests and C headers, Arrow's own network clients, and the copy of
# onnxruntime that is for C programs. Only what is dropped in the same step makes the image smaller.
RUN pip install uv \
    && uv pip install -c requirements.lock -r pyproject.toml --all-extras uvloop httptools \
    && pip uninstall -y uv \
    && cd "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" \
    && find . -type d \( -name tests -o -name include \) -prune -exec rm -r {} + \
    && rm -f pyarrow/*flight* pyarrow/*s3* pyarrow/*gcs* pyarrow/*azure* onnxruntime/capi/libonnxruntime.so*
COPY --from=source /src /src
RUN pip install --no-deps ./light
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["reprior", "api", "--host", "0.0.0.0"]

FROM base AS training
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN pip install uv

# The part of the lock that torch needs. torch is most of an image, and is fetched again only when this part changes.
FROM training AS torch-lock
COPY requirements.lock ./
RUN echo torchvision | uv pip compile - -q -c requirements.lock --no-header --no-annotate -o torch.lock

FROM training AS worker
COPY --from=torch-lock /src/torch.lock ./
RUN uv pip install -c torch.lock --torch-backend cpu torch torchvision
COPY pyproject.toml requirements.lock ./
RUN uv pip install -c requirements.lock -r pyproject.toml --extra postgres --extra s3
COPY --from=source /src /src
RUN pip install --no-deps .
USER 10001
WORKDIR /data
CMD ["reprior", "worker"]

FROM training AS complete
COPY --from=torch-lock /src/torch.lock ./
RUN uv pip install -c torch.lock torch torchvision
# Some of torch's CUDA operations are Triton kernels, and Triton compiles its driver from C when the first one runs.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml requirements.lock ./
RUN uv pip install -c requirements.lock -r pyproject.toml --extra postgres --extra s3
COPY --from=source /src /src
RUN pip install --no-deps .
# The host provides the driver. These say which parts of it are needed, and where some clusters mount it.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["reprior", "serve", "--host", "0.0.0.0"]
