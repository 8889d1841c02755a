import subprocess

import pytest

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store.queue import Queue
from tests.support.servers import Redis, find_program
from tests.support.waiting import free_port


class SecureRedis(Redis):
    def prepare(self):
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
        command = [find_program("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def command(self):
        options = (
            f"--port 0 --tls-port {self.port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
        )
        return [find_program("redis-server"), "--bind", "127.0.0.1", *options.split()]


@pytest.mark.slow
def test_a_certificate_is_verified_unless_the_url_says_otherwise():
    with SecureRedis() as server:
        url = f"rediss://127.0.0.1:{server.port}/0"
        trusted = f"?ssl_ca_certs={server.folder}/cert.pem"
        for accepted in url + trusted, url + "?ssl_cert_reqs=none", url + "?ssl_cert_reqs=CERT_NONE":
            Queue(Settings(broker_url=accepted)).check()
        for refused in url, url.replace("127.0.0.1", "localhost") + trusted:
            with pytest.raises(UnavailableError):
                Queue(Settings(broker_url=refused)).check()


def test_another_programs_celery_settings_have_no_effect(tmp_path, monkeypatch):
    for name in "BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND":
        monkeypatch.setenv(f"CELERY_{name}", f"redis://127.0.0.1:{free_port()}/0")
    queue = Queue(Settings(data_dir=tmp_path))
    queue.prepare()
    assert queue.send("job")
    with queue.app.connection_for_read() as connection:
        assert connection.default_channel.queue_declare("reprior").message_count == 1
