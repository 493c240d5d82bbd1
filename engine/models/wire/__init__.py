"""The protocols: how a request is worded and a reply is read. Nothing here touches the network."""
