"""The API's process meets a fault while a file arrives."""

import http.client
import resource

import httpx
import psutil
import pytest

from reprior.store.upkeep import remove_orphans
from tests.support.installation import Installation
from tests.support.jobs import WORKSPACE, two_classes
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
CSV = two_classes(100_000, 100_000).encode()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as site:
        yield site


def local_files(site):
    data = site.settings["data_dir"]
    return [path for folder in ("scratch", "files/datasets") for path in (data / folder).rglob("*") if path.is_file()]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="Only Linux can limit another process.")
def test_a_full_disk_refuses_the_upload_clearly_and_keeps_none_of_it(site):
    api = site.running_api()
    with httpx.Client(base_url=api.url, timeout=120, trust_env=False) as client:
        api.rlimit(resource.RLIMIT_FSIZE, (len(CSV) - 100, resource.RLIM_INFINITY))
        assert client.post("/v1/datasets", files={"file": CSV}).json()["code"] == "disk_full"
        assert (client.get("/v1/datasets").json()["items"], local_files(site)) == ([], [])
        api.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        dataset = client.post("/v1/datasets", files={"file": CSV}).json()
        assert dataset["rows"] == 200_000
        client.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()


def test_an_api_killed_in_mid_upload_leaves_no_dataset(site, install):
    api = site.running_api()
    request = httpx.Request("POST", f"{api.url}/v1/datasets", files={"file": CSV})
    connection = http.client.HTTPConnection(request.url.host, request.url.port)
    connection.request("POST", request.url.path, request.read()[:-1000], dict(request.headers))
    wait_until(lambda: any(path.stat().st_size for path in local_files(site)), "the upload to reach the disk")
    api.kill_all()
    connection.close()
    assert site.store.datasets.list(WORKSPACE).items == []
    assert site.store.blobs.keys("datasets") == []
    remove_orphans(install(data_dir=site.settings["data_dir"], orphan_seconds=1e-6).store)
    assert local_files(site) == []
