# Three images: `api` has no torch, `worker` has torch for the CPU, and the last has everything, with CUDA.
FROM python:3.11-slim AS base
RUN pip install --no-cache-dir uv
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=/src/requirements.lock
ENV REPRIOR_DATA_DIR=/data HF_HOME=/data/encoders PYTHONUNBUFFERED=1
# A new volume takes its owner from this folder.
RUN useradd --uid 10001 --create-home reprior && install -d -o reprior -g reprior /data
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./

FROM base AS source
COPY light light
COPY reprior reprior
COPY service service
COPY worker worker

FROM source AS api
RUN uv pip install "./light[api,formats,postgres,s3]" uvloop httptools
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["reprior", "api", "--host", "0.0.0.0"]

# LightGBM needs OpenMP.
FROM base AS training
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

# torch is most of these two. In a layer of its own, it is not fetched again when the source changes.
FROM training AS worker
RUN uv pip install --torch-backend cpu torch torchvision
COPY --from=source /src /src
RUN uv pip install ".[postgres,s3]"
USER 10001
WORKDIR /data
CMD ["reprior", "worker"]

FROM training AS complete
RUN uv pip install torch torchvision
COPY --from=source /src /src
RUN uv pip install ".[postgres,s3]"
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["reprior", "serve", "--host", "0.0.0.0"]
