import os
import shutil
import sys
from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from tests.support.programs import installed, system_program

PYTHON = {
    "src/shop/__init__.py": "",
    "src/shop/prices.py": """\
        def net(amount, **options):
            return amount

        def gross(amount):
            "Not a call: net(amount)."
            return amount

        class Till:
            def ring(self): ...

            def close(self):
                net = 1
                return self.ring(), gross(net)
    """,
    "src/shop/orders.py": """\
        from shop import prices
        from shop.prices import net

        def place():
            return net(1)

        def refund(untyped):
            untyped.ring()
            return prices.net(
                2,
            )
    """,
    "tests/test_prices.py": "from shop.prices import net\n\ndef test_net():\n    net(1)\n",
}


def on_path(monkeypatch, program):
    monkeypatch.setenv("PATH", f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}")


def test_mypy_and_the_syntax_must_agree_and_no_history_is_needed(repo, monkeypatch):
    on_path(monkeypatch, sys.executable)
    repo.write(PYTHON | {"old.py": "print 'a file that stops mypy'\n"})
    shutil.rmtree(repo.folder / ".git")
    before = repo.contents()
    mined = repo.mine()
    # mypy cannot see what `untyped.ring()` calls, so `ring` is not asked about.
    assert repo.answers("callers") == {
        "net": {"src/shop/orders.py::place", "src/shop/orders.py::refund"},
        "gross": {"src/shop/prices.py::Till.close"},
    }
    assert "no git history" in mined.skipped["history"] and {task.rev for task in repo.tasks()} == {""}
    assert repo.contents() == before


def test_tsc_tells_apart_functions_of_one_name(repo, monkeypatch):
    on_path(monkeypatch, installed("tsc"))
    files = {
        "tsconfig.json": '{"extends": "not-installed"}',
        "source/prices.ts": """\
            export const net = (amount?: number) => amount;
            export class Till {
              #ring() {}
              drawer() {}
              close() { this.#ring(); return net(); }
            }
            export class Bell {
              #ring() {}
              shake(loose: any) { loose.drawer(); this.#ring(); }
            }
        """,
        "source/orders.ts": "import {net} from './prices.js';\nexport function place() { return net(1); }\n",
    }
    repo.commit("Start", files)
    repo.mine()
    assert repo.answers("callers") == {
        "net": {"source/orders.ts::place", "source/prices.ts::Till.close"},
        "Till.#ring": {"source/prices.ts::Till.close"},
        "Bell.#ring": {"source/prices.ts::Bell.shake"},
    }


def test_go_finds_calls_across_packages_and_not_through_an_interface(repo):
    system_program("go")
    files = {
        "go.mod": "module example.com/shop\n\ngo 1.18\n",
        "prices/prices.go": """\
            package prices

            type Till struct{}
            type Ringer interface{ Ring() }

            func (t *Till) Ring() {}
            func (t *Till) Net() int { return 1 }
            func (t *Till) Close(r Ringer) int { r.Ring(); return t.Net() }
        """,
        "cli.go": """\
            package main

            import "example.com/shop/prices"

            func place(t *prices.Till) int { return t.Net() }
            func main() { place(nil) }
        """,
    }
    repo.commit("Start", files)
    repo.mine()
    assert repo.answers("callers") == {
        "Till.Net": {"cli.go::place", "prices/prices.go::Till.Close"},
        "place": {"cli.go::main"},
    }


def test_a_missing_checker_is_named(repo, monkeypatch, tmp_path):
    repo.commit("Start", PYTHON)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(InputError, match="callers: mypy is neither in the project nor on the PATH"):
        repo.mine()
