"""The application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from reprior.core.settings import Settings
from reprior.core.version import __version__
from reprior.store import Store
from reprior_service.access import DOCS_ASSETS, AccessControl, read_keys
from reprior_service.context import V1_DEPENDENCIES, Installation
from reprior_service.observation import Observer
from reprior_service.problems import MEDIA_TYPE, handle_problems, problem_responses
from reprior_service.routes import (
    audits,
    classifiers,
    datasets,
    estimates,
    inference,
    jobs,
    models,
    names,
    pages,
    probes,
    series,
    streams,
    workers,
)

DESCRIPTION = """
Adapt a classifier to new class proportions, with no new labels.

Upload a labelled **source** and a **target** as datasets, start a job with their ids, and follow it.
Its result has the target's proportions and the id of a model that predicts for them.
"""
# Routes are tried in turn, so the resources that predict come first.
RESOURCES = (models, streams, datasets, classifiers, jobs, audits, names, estimates, series, workers, inference)


def create_app(settings: Settings) -> FastAPI:
    """Build the application, and bring its database up to date."""
    workspaces = read_keys(settings)
    installation = Installation(Store(settings))
    installation.store.migrate()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        installation.served.drop_all()
        installation.store.close()

    app = FastAPIOffline(
        title="Reprior",
        version=__version__,
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None},
        responses=problem_responses(MEDIA_TYPE),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.installation = installation
    app.state.settings = settings
    for resource in RESOURCES:
        app.include_router(resource.router, dependencies=V1_DEPENDENCIES)
    for public in (inference.probes, probes.router, pages.router):
        app.include_router(public)
    handle_problems(app)
    app.add_middleware(AccessControl, workspaces=workspaces)
    app.add_middleware(Observer, metrics=installation.metrics)
    return app
