"""Making room under the limit on open files, which is 256 on a Mac."""

import resource
from contextlib import suppress

from armlab.engine.core.arms import AgentArm, BaseArm
from armlab.engine.core.errors import FatalError
from armlab.engine.core.manifest import Manifest

_FOR_THE_RUN = 32
_FOR_A_SESSION = 2  # its connection to the model, and the lock on its folder
_FOR_A_PROGRAM = 6  # three pipes, both ends of its lifeline, and the handle that it is waited on by


def _for_a_session(arm: BaseArm) -> int:
    programs = sum(not server.shared for server in arm.mcp.values())
    if not isinstance(arm.actor, AgentArm):
        programs += 1
    return _FOR_A_SESSION + programs * _FOR_A_PROGRAM


def allow_open_files(manifest: Manifest, parallel: int) -> None:
    """Raise the limit as far as is needed, or name it. Past it, a session would blame its server or tool."""
    each = max(map(_for_a_session, manifest.arms.values()))
    if manifest.sandboxed:  # A program holds its overlay.
        each += _FOR_A_PROGRAM
    needed = _FOR_THE_RUN + parallel * each
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (4 * needed, needed):  # with room for tools if that is to be had
        if most != resource.RLIM_INFINITY:
            wanted = min(wanted, most)
        if allowed != resource.RLIM_INFINITY and allowed < wanted:
            with suppress(ValueError, OSError):  # macOS has a further limit, which it does not report.
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
                allowed = wanted
    if allowed != resource.RLIM_INFINITY and allowed < needed:
        raise FatalError(
            f"{parallel} sessions at a time need about {needed:,} open files, and the limit is {allowed:,}.",
            f"Raise it (ulimit -n), or go on with --parallel {max(1, (allowed - _FOR_THE_RUN) // each)}.",
        )
