"""The protocols: how a request is worded and a reply is read. Nothing here touches the network."""

import importlib

from armlab.engine.core.manifest import Endpoint
from armlab.engine.models.wire.base import Wire


def wire_for(endpoint: Endpoint) -> Wire:
    """Each protocol is a module with a `WIRE` class."""
    wire: Wire = importlib.import_module(f"{__name__}.{endpoint.protocol}").WIRE(endpoint)
    return wire
