# Workers on GPUs. This needs the NVIDIA Container Toolkit. With this line in .env, every Compose command reads it:
#   COMPOSE_FILE=docker-compose.yml:docker-compose.gpu.yml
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
