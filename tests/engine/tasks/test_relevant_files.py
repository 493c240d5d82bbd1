from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.tasks.relevant_files import missing_file_warnings


def test_each_missing_file_gets_its_own_fix_until_there_are_too_many():
    files = ("src/cart.py", "Cart.py", "src", *(f"{n}.py" for n in range(51)))
    snapshots = {"default": Snapshot.of({"src/cart.py": b""})}
    warnings = list(missing_file_warnings([Task(id="1", prompt="Q?", files=files)], snapshots))
    assert [warning.partition("corpus. ")[2] for warning in (*warnings[:3], *warnings[50:])] == [
        "Did you mean 'src/cart.py'?",
        "Name the files in that folder.",
        "Paths start at the corpus's root.",
        "Is it the right one?",
    ]
    assert warnings[50].startswith("3 more")
