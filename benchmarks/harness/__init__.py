"""What the benchmarks share: public data, tasks, metrics, peers, a running service, and timing and printing."""
