"""Each module answers one question about Reprior, and runs as `python -m benchmarks.NAME --help`.

docs/benchmarks.md has the figures. `harness` holds what the modules share.
"""
