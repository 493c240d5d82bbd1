"""Keeps one access token for each tenant."""

import asyncio
import time

EARLY_SECONDS = 45
_tokens, _in_flight = {}, {}


async def access_token(tenant, issuer):
    token = _tokens.get(tenant)
    if token and token.expires_at - time.time() > EARLY_SECONDS:
        return token
    if tenant not in _in_flight:  # Later callers share the first caller's refresh.
        _in_flight[tenant] = asyncio.create_task(_refresh(tenant, issuer))
    return await asyncio.shield(_in_flight[tenant])


async def _refresh(tenant, issuer):
    try:
        _tokens[tenant] = await issuer.exchange(tenant)
        return _tokens[tenant]
    finally:
        del _in_flight[tenant]
