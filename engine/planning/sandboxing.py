"""Whether a run has a sandbox, and what that hides."""

from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Design
from armlab.engine.core.spec import SetSpec
from armlab.engine.kinds.registry import kind_named
from armlab.engine.system.bubblewrap import why_no_sandbox
from armlab.engine.system.paths import resolve_path
from armlab.engine.workspace.sandbox import Sandbox

NO_SANDBOX = "No sandbox: the arms' programs could read the expectations."
_INSTALL = "Install bubblewrap on Linux, as with `apt install bubblewrap`"


def is_sandboxed(spec: SetSpec) -> bool:
    """Raises InputError if the set requires a sandbox and there is none."""
    if (spec.sandbox or kind_named(spec.kind).sandbox) == "off":
        return False
    cause = why_no_sandbox()
    if cause and spec.sandbox == "required":
        raise InputError(f"The set requires a sandbox, but {cause}.", f'{_INSTALL}, or set sandbox = "auto".')
    return not cause


def unconfined_power(spec: SetSpec) -> str:
    """What the user must agree to, if the set or its kind expects a sandbox and there will be none."""
    expected = {spec.sandbox or "off", kind_named(spec.kind).sandbox} != {"off"}
    if not expected or is_sandboxed(spec):
        return ""
    cause = "the set turns it off" if spec.sandbox == "off" else why_no_sandbox()
    return f"run its programs, and code that a model writes, as you and with no sandbox, since {cause}"


def sandbox_of(spec: SetSpec, folder: Path, secrets: Iterable[Path]) -> Sandbox:
    """`secrets` are the set's own files and the store."""
    sources = [corpus.path or (corpus.git or "").removeprefix("file://") for corpus in spec.corpora.values()]
    originals = [resolve_path(folder, source) for source in sources if source]
    return Sandbox.hiding([folder, *filter(Path.is_dir, originals)], secrets)


def sandbox_for(design: Design, store: Path) -> Sandbox | None:
    """A run that began in a sandbox never goes on without one."""
    if not design.sandboxed:
        return None
    if cause := why_no_sandbox():
        raise InputError(f"The run began in a sandbox, but {cause}.", f"{_INSTALL}.")
    return sandbox_of(design.spec, Path(design.folder), [*map(Path, design.own_files), store])
