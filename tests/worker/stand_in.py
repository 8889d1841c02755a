"""A job process that starts without torch. A job's name says what it does, and no job succeeds."""

import json
import os
import signal

from reprior.core.children import ParentProcess


def main():
    parent = ParentProcess()
    if "KILLED_AT_THE_START" in os.environ:
        signal.raise_signal(signal.SIGKILL)
    parent.send(json.dumps({"kind": "ready", "device": "cpu"}))
    while True:
        name = json.loads(parent.receive())["job"]["name"]
        if name == "greedy":
            signal.raise_signal(signal.SIGKILL)  # The kernel does this when memory runs out.
        elif name == "crashing":
            os._exit(7)
        elif name == "endless":
            parent.send(json.dumps({"kind": "progressed", "stage": "working", "fraction": 0.5}))
            signal.pause()
        else:
            parent.send(json.dumps({"kind": "failed", "failure": {"code": "was_run", "message": "It was run."}}))


if __name__ == "__main__":
    main()
