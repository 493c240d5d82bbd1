"""Opening a model for the length of a run."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.models.providers import EMBEDDED, require_key


@asynccontextmanager
async def open_model(endpoint: Endpoint, progress: Progress = no_progress) -> AsyncIterator[Model]:
    """Any number of requests may use the model at once. A remote one is not contacted until the first."""
    if endpoint.provider == EMBEDDED:
        from armlab.engine.models.embedded.model import open_embedded

        async with open_embedded(endpoint, progress) as embedded:
            yield embedded
    else:
        from armlab.engine.models.client import HttpModel

        async with aclosing(HttpModel(endpoint, require_key(endpoint))) as model:
            yield model
