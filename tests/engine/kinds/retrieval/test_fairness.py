import json
import sys

import pytest

from tests.support.lab import armlab, armlab_json
from tests.support.retrieval import needs_rg, rows_of, write_queries

pytestmark = needs_rg
NAMES = {"RetryPolicy": ["shop/retry.py"], "helper_7": ["shop/api.py"], "helper_12": ["shop/api.py"]}
BUILT_IN = "".join(f'[arms.{name}]\npipeline = "{name}"\n' for name in ("ripgrep-full", "symbols"))


def with_mine(folder, code, truth=NAMES, given="{query}"):
    command = json.dumps([sys.executable, "-S", "-c", f"import sys; q = sys.argv[1]; {code}", given])
    write_queries(folder, truth, toml=f'{BUILT_IN}[arms.mine]\npipeline = "command"\ncommand = {command}\n')
    return ["tokens", folder, "--trust"]


def test_a_definition_comes_with_its_body_and_nothing_else(tmp_path):
    corpus = {
        "a.py": "class A:\n    def send(self):\n        pass\n\n"
        "class B:\n    def send(\n        self,\n    ):\n"
        "        return 1\n\n    def other(self): ...\nLIMIT = 3\n",
        "b.go": "func (s *Box) Put(k string) {\n\tif Get(k) {\n\t\treturn\n\t}\n}\n\nvar x = 1\n",
        "c.ts": "class C {\n  async take(n: number): T[] {\n    return $el;\n  }\n}\nconst $el = 1;\n",
    }
    lines = {
        "B.send": "a.py:6-9",
        "LIMIT": "a.py:12-12",
        "Box.Put": "b.go:1-5",
        "take": "c.ts:2-4",
        "$el": "c.ts:6-6",
        "where is LIMIT set?": "a.py:12-12",
    }
    truth = {query: [place] for query, place in lines.items()} | {"Get": ["b.go"]}
    write_queries(tmp_path, truth, corpus, '[arms.mine]\npipeline = "ripgrep-definition"\n')
    report = armlab_json("tokens", tmp_path)
    *found, call_only = rows_of(report, "mine")
    assert [row["line_recall_at_10k"] for row in found] == [1] * len(lines)
    assert call_only["files"] == []
    answers = [session["answer"] for session in report["sessions"] if session["arm"] == "mine"]
    assert sum(answer.startswith("1 piece of") for answer in answers) == len(lines)
    assert any("`a.py:6-9`" in answer for answer in answers)


def test_the_report_says_when_ripgrep_ties_for_fewer_tokens(tmp_path):
    report = armlab_json("tokens", *write_queries(tmp_path, NAMES))
    [match] = report["against_ripgrep"]
    assert (match["pipeline"], match["best_ripgrep"], match["tied_by"]) == (
        "symbols",
        *["ripgrep-definition"] * 2,
    )
    assert any("ripgrep-definition ties symbols with fewer tokens" in alert for alert in report["alerts"])
    assert report["checks"] == []


def test_a_cheaper_ripgrep_that_ranks_worse_is_no_tie(tmp_path):
    truth = {
        "RetryPolicy": ["shop/retry.py"],
        "failed request sent again": ["shop/retry.py"],
        "helper_7": ["shop/api.py"],
    }
    arms = '[arms.grep]\npipeline = "ripgrep-definition"\n[arms.symbols]\npipeline = "symbols"\n'
    write_queries(tmp_path, truth, toml=arms)
    tied = {
        match["queries"]: match["tied_by"] for match in armlab_json("tokens", tmp_path)["against_ripgrep"]
    }
    assert tied == {"all": None, "identifier": "grep", "natural_language": None}


def test_the_gate_says_whom_it_judged_and_another_can_be_chosen(tmp_path):
    run = with_mine(tmp_path, "print('shop/api.py\\n' * 2 + 'shop/retry.py:1:' + q)")
    usual = armlab_json(*run)
    assert (usual["gate"], usual["gate_pipeline"]) == ("passed", "symbols")
    assert "did not judge mine" in usual["gate_reason"]
    chosen = armlab(*run, "--gate", "mine", "--strict")
    assert chosen.exit_code == 1
    assert "Gate failed: the median of mine" in chosen.stderr
    assert "Did you mean 'mine'" in armlab(*run, "--gate", "mien").stderr


def test_finding_nothing_passes_no_gate(tmp_path):
    assert armlab_json(*with_mine(tmp_path, "pass"), "--gate", "mine")["gate"] == "not_evaluated"


@pytest.mark.parametrize(
    ("code", "check"),
    [
        ("print('symbol number', sum(q.encode()), q[::-1])", "no-file-named"),
        ("print('shop/retry.py' if q[0] == 'R' else q[::-1] + ' is in shop/api.py')", "output-unread"),
    ],
)
def test_output_that_cannot_be_read_blocks_the_verdicts_and_the_gate(tmp_path, code, check):
    report = armlab_json(*with_mine(tmp_path, code))
    assert (check, "mine", "blocking") in [
        (each["id"], each["arm"], each["level"]) for each in report["checks"]
    ]
    assert all(each["withheld"] for each in report["comparisons"] if each["arm"] == "mine")
    assert report["gate"] == "not_evaluated"


def test_saying_that_nothing_was_found_for_some_queries_is_sound(tmp_path):
    code = "print('shop/retry.py' if q[0] == 'R' else 'No results for ' + q)"
    assert armlab_json(*with_mine(tmp_path, code, NAMES | {"shop/cart.py": ["shop/cart.py"]}))["checks"] == []


def test_a_sentence_gives_keywords_for_terms_and_a_name_stays_whole(tmp_path):
    truth = {"How is the tax added to a cart?": ["shop/cart.py"], "RetryPolicy.backoff": ["shop/cart.py"]}
    code = "print('shop/cart.py' * (q in ('tax added cart', 'RetryPolicy.backoff')))"
    rows = rows_of(armlab_json(*with_mine(tmp_path, code, truth, "{terms}")), "mine")
    assert [row["files"] for row in rows] == [["shop/cart.py"]] * 2
