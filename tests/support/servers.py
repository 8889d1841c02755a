"""Real Redis, PostgreSQL and S3 servers on loopback, each in a folder of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.support.waiting import free_port, is_listening, wait_until

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def find_program(name):
    """Skip the test if the program is missing, or fail it when REQUIRE_SERVERS=1."""
    folders = [os.environ["PATH"], TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    if path := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return path
    if os.environ.get("REQUIRE_SERVERS") == "1":
        pytest.fail(f"{name} is not installed.")
    pytest.skip(f"{name} is not installed.")


class Server:
    """Use it in a `with` block. `stop` and `start` keep its port and its data."""

    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="reprior-test-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def answers(self):
        return is_listening(self.port)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as file:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=file, stderr=file, user=self.user)
        wait_until(lambda: self.process.poll() is not None or self.answers(), type(self).__name__)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--appendonly", "yes"]

    def lose_data(self):
        shutil.rmtree(self.folder / "appendonlydir")


class Postgres(Server):
    # An immediate shutdown, from which the next start recovers as from a crash.
    stop_signal = signal.SIGQUIT
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = [find_program("initdb"), "-D", "data", "-U", "reprior", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--locale=C"], cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def answers(self):
        import psycopg

        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://reprior@127.0.0.1:{self.port}/{database}"


class S3(Server):
    @property
    def environment(self):
        """All that a client needs, so that it looks for credentials nowhere else."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test-access-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret-key",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def prepare(self):
        (self.folder / "s3.json").write_text(
            '{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],'
            ' "credentials": [{"accessKey": "test-access-key", "secretKey": "test-secret-key"}]}]}'
        )

    def command(self):
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        return [
            *(find_program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
            *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-s3", "-s3.config=s3.json", f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}"),
        ]

    def start(self):
        super().start()
        wait_until(self._takes_a_file, "the S3 bucket")

    def new_storage(self):
        """The URL of an empty folder in the bucket."""
        return f"s3://reprior/{uuid.uuid4().hex}"

    def _takes_a_file(self):
        import s3fs

        files = s3fs.S3FileSystem(
            key=self.environment["AWS_ACCESS_KEY_ID"],
            secret=self.environment["AWS_SECRET_ACCESS_KEY"],
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            skip_instance_cache=True,
        )
        try:
            files.makedirs("reprior", exist_ok=True)
            files.pipe_file("reprior/ready", b"ready")
        except OSError:
            return False
        return True
