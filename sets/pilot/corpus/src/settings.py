"""Works out where the gateway listens."""

DEFAULT_PORT = 7340


def listen_port(flags, environ, file):
    """The first source that has a value wins."""
    sources = (flags.get("--port"), environ.get("WAYBILL_PORT"), file.get("port"))
    value = next((source for source in sources if source not in (None, "")), DEFAULT_PORT)
    if not 1024 <= int(value) <= 65535:
        raise SystemExit(f"Cannot listen on {value}.")
    return int(value)
