"""The worker: it claims jobs, runs each in a child process, and calls webhooks."""
