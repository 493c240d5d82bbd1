"""The tasks of a new set."""

import json
import re

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.examples import Example, examples_in


def _task(number: int, example: Example) -> str:
    call = json.dumps({"pattern": example.text, "path": example.path, "literal": True}, ensure_ascii=False)
    pattern = re.escape(example.path.rpartition("/")[2])
    return (
        f"\n### 1.{number} Find {example.text}\n\n"
        f"**Prompt**: {example.prompt}\n\n"
        f"**Canonical answer**: In `{example.path}`, at line {example.line}.\n\n"
        f"**Relevant files**: `{example.path}`\n"
        f"**Fact checks**: `{pattern}`\n"
        f"**Verify**: `grep {call}` shows `{example.path}:{example.line}`\n"
    )


def example_tasks(corpus: Snapshot) -> str:
    return "".join(_task(number, each) for number, each in enumerate(examples_in(corpus), 1)).rstrip()
