"""What a worker does to the store, with no training."""

import io
import zipfile

from reprior.artifact.manifest import Manifest
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.store import keys
from reprior.store.records import model_id_of
from reprior.store.tables import jobs
from tests.service.samples import artifact

ARTIFACT = artifact()
MANIFEST = Manifest.model_validate_json(zipfile.ZipFile(io.BytesIO(ARTIFACT)).read("manifest.json"))
FAILURE = Notice(code="out_of_memory", message="Too large.")


def store_files(store, job):
    store.blobs.write_bytes(keys.output(job.id, job.attempt, "weights"), b"weights %d" % job.attempt)
    store.blobs.write_bytes(keys.artifact(model_id_of(job.id, job.attempt)), ARTIFACT)


def publish(store, job):
    store_files(store, job)
    absent = {name: None for name, field in Result.model_fields.items() if field.is_required()}
    priors = dict.fromkeys(("source_prior", "target_prior", "importance_weights"), MANIFEST.prior)
    known = {"classes": MANIFEST.classes, "warnings": [], "learners": [], "model_id": model_id_of(job.id, job.attempt)}
    return store.attempts.publish(job, Result(**absent | priors | known), MANIFEST, len(ARTIFACT), {"reading": 2})


def import_model(store, workspace, folder):
    (folder / "model.zip").write_bytes(ARTIFACT)
    return store.models.create(workspace, folder / "model.zip", MANIFEST)


def expire_leases(store):
    store.database.run(jobs.update().values(lease_until=0))
    return store.attempts.requeue_expired()
