"""Real API and worker processes that share one set of settings."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from reprior.core.settings import Settings
from reprior.store import Store
from tests.support.waiting import free_port, is_listening, wait_until

ROOT = Path(__file__).parents[2]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process(psutil.Popen):
    """Its output goes to `log`. An API also has `url`."""

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line.endswith("}")]

    def kill_all(self):
        with suppress(psutil.NoSuchProcess):
            for process in (self, *self.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.wait()


class Installation:
    """`with Installation(folder, lease_seconds=3) as site: site.start_api().url`. Keywords are settings."""

    def __init__(self, folder, environment=None, **settings):
        self.folder = Path(folder)
        self.processes = []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = {"data_dir": self.folder / "data", "device": "cpu", **settings}
        self.environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **(environment or {})}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_everything()
        if "store" in vars(self):
            self.store.close()
        if "PYTEST_CURRENT_TEST" in os.environ:  # pytest shows the output after a failure.
            for process in self.processes:
                print(f"--- {process.log.name}\n{process.log.read_text()[-4000:]}")

    @cached_property
    def store(self):
        store = Store(Settings(**self.settings))
        store.migrate()
        return store

    def start_worker(self, **settings):
        return self._start("reprior_worker", [], settings)

    def running_worker(self):
        """Tests share it, since a start takes seconds. It is replaced if a test has ended it."""
        return self._running("reprior_worker") or self.start_worker()

    def running_api(self):
        """Tests share it, as they do the worker."""
        return self._running("reprior_service") or self.start_api()

    def start_api(self, **settings):
        port = free_port()
        api = self._start("reprior_service", ["--host", "127.0.0.1", "--port", str(port)], settings)
        api.url = f"http://127.0.0.1:{port}"
        wait_until(lambda: api.poll() is not None or is_listening(port), "the API")
        assert api.poll() is None, api.log.read_text()
        return api

    def kill_everything(self):
        for process in self.processes:
            process.kill_all()

    def _running(self, module):
        for process in self.processes:
            if module in process.args and process.poll() is None:
                return process
        return None

    def _environment(self, settings):
        """The developer's own REPRIOR_* variables play no part."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("REPRIOR_")}
        for name, value in (self.settings | settings).items():
            if value is not None:
                environment[f"REPRIOR_{name.upper()}"] = str(value)
        environment["PYTHONPATH"] = os.pathsep.join(str(ROOT / part) for part in ("", "service", "worker"))
        return environment | self.environment

    def _start(self, module, arguments, settings):
        command = [sys.executable, "-P", "-m", module, *arguments]
        environment = self._environment(settings)
        log = self.folder / f"{module}-{len(self.processes)}.log"
        with log.open("wb") as file:
            process = Process(command, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        process.log = log
        self.processes.append(process)
        return process
