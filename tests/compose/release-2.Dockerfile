# Release 2's code and locked versions. On top of today's worker, torch need not be fetched once more.
FROM reprior-test-worker
USER root
COPY . /release-2
RUN cd /release-2 && uv pip install -c requirements.lock --reinstall-package reprior ".[postgres,s3]"
USER 10001
