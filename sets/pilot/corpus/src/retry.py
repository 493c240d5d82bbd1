"""Decides whether a failed call to a carrier is sent again."""

MAX_ATTEMPTS = 4  # the first try included
BASE_DELAY_MS = 250
MAX_WAIT_MS = 8000
TRANSIENT = {429, 502, 503}


def next_delay_ms(request, response, attempt):
    """The wait before the next retry, or None to give up."""
    if attempt >= MAX_ATTEMPTS or response.status not in TRANSIENT:
        return None
    if request.method == "POST" and "Idempotency-Key" not in request.headers:
        return None
    if "Retry-After" in response.headers:
        return min(int(response.headers["Retry-After"]) * 1000, MAX_WAIT_MS)
    return BASE_DELAY_MS * 2 ** (attempt - 1)
