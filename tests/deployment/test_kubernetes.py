"""No cluster is needed: the manifests are checked against Kubernetes' schemas, and against what Reprior has."""

import os
from unittest.mock import patch

import kubernetes_validate
import pytest
import yaml
from fastapi.testclient import TestClient

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior_service.access import check_exposure
from reprior_service.app import create_app
from tests.support.installation import ROOT

OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for path in sorted(ROOT.glob("kubernetes/*.yaml"))
    for each in yaml.safe_load_all(path.read_text())
}


def container_of(name):
    (container,) = OBJECTS["Deployment", name]["spec"]["template"]["spec"]["containers"]
    return container


def variables_of(name):
    container = container_of(name)
    variables = {}
    for source in container["envFrom"]:
        variables |= OBJECTS["Secret", source["secretRef"]["name"]]["stringData"]
    return variables | {each["name"]: each["value"] for each in container.get("env", [])}


@pytest.mark.slow
def test_every_object_fits_its_schema_and_a_misspelt_field_does_not():
    version = kubernetes_validate.utils.latest_version()
    for each in OBJECTS.values():
        kubernetes_validate.validate(each, version, strict=True)
    worker = OBJECTS["Deployment", "reprior-worker"]
    with pytest.raises(kubernetes_validate.ValidationError, match="replica"):
        kubernetes_validate.validate(worker | {"spec": worker["spec"] | {"replica": 2}}, version, strict=True)


@pytest.mark.parametrize("name", ["reprior-api", "reprior-worker"])
def test_the_settings_exist_and_hold_no_usable_key(name):
    variables = variables_of(name)
    ours = {each.removeprefix("REPRIOR_").lower() for each in variables if each.startswith("REPRIOR_")}
    assert {"database_url", "broker_url", "storage_url"} < ours < Settings.model_fields.keys()
    assert ("api_keys" in ours) == (name == "reprior-api")
    with patch.dict(os.environ, variables, clear=True):
        settings = Settings()
    with pytest.raises(InvalidInputError, match="REPRIOR_API_KEYS"):
        check_exposure("0.0.0.0", settings)


def test_the_probes_need_no_key(tmp_path):
    container = container_of("reprior-api")
    app = create_app(Settings(data_dir=tmp_path, api_keys="team:a-key-for-tests"))
    # The kubelet calls a pod by its address.
    with TestClient(app, base_url="http://10.0.0.7:8000") as api:
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            assert api.get(container[probe]["httpGet"]["path"]).status_code == 200
