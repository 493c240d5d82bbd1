"""The protocols: how a request is worded and a reply is read. Nothing here touches the network."""

from armlab.engine.core.arms import Endpoint
from armlab.engine.models.wire.base import Wire


def wire_for(endpoint: Endpoint) -> Wire:
    match endpoint.protocol:
        case "chat":
            from armlab.engine.models.wire.chat import ChatWire

            return ChatWire(endpoint)
        case "messages":
            from armlab.engine.models.wire.messages import MessagesWire

            return MessagesWire(endpoint)
        case "responses":
            from armlab.engine.models.wire.responses import ResponsesWire

            return ResponsesWire(endpoint)
