# Workers on GPUs. This needs the NVIDIA Container Toolkit.
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up -d --build --scale worker=2
# Every worker sees all the cards, and takes a free one by a lock in the shared volume.

services:
  worker:
    build: { target: complete }
    environment:
      REPRIOR_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
