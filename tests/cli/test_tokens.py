import json
import subprocess

import pytest

from armlab.engine.text.tokens import count_tokens
from tests.support.lab import armlab, armlab_json
from tests.support.retrieval import SHOP, needs_rg, rows_of, write_queries

NAME = {"RetryPolicy": ["./shop\\retry.py"]}
QUESTION = {"how is tax added to the cart": ["shop/cart.py"]}
HOLDERS = ["shop/api.py", "shop/retry.py", "tests/test_retry.py"]


@needs_rg
def test_the_built_in_pipelines_count_what_an_agent_would_be_given(tmp_path):
    report = armlab_json("tokens", *write_queries(tmp_path, NAME | QUESTION))
    assert list(report["pipelines"]) == [
        *(
            "ripgrep-full",
            "ripgrep-context",
            "ripgrep-keywords",
            "ripgrep-definition",
            "symbols",
            "query-blind",
        )
    ]
    full, context, keywords, _, symbols, blind = (rows_of(report, name) for name in report["pipelines"])
    assert full[0]["files"] == context[0]["files"] == HOLDERS
    assert full[0]["tokens"] == sum(count_tokens(SHOP[path]) for path in HOLDERS)
    assert (full[0]["recall_at_2k"], full[0]["recall_at_10k"], full[0]["mrr"]) == (0, 1, 0.5)
    command = ["rg", "--no-config", "--sort=path", "-n", "-B", "50", "-A", "50", "RetryPolicy"]
    printed = subprocess.check_output(command, cwd=tmp_path / "corpus", stdin=subprocess.DEVNULL, text=True)
    assert context[0]["tokens"] == count_tokens(printed)
    assert (full[1]["tokens"], keywords[1]["files"][0]) == (0, "shop/cart.py")
    assert [(row["first_file_hit"], row["recall_at_2k"]) for row in symbols] == [(1, 1), (1, 1)]
    assert blind[0]["files"] == blind[1]["files"]
    assert blind[0]["files"][:2] == ["shop/api.py", "shop/retry.py"]
    summary = report["pipelines"]["ripgrep-full"]
    assert (summary["found_nothing"], summary["median_tokens"]) == (1, full[0]["tokens"] / 2)
    assert summary["identifier"]["recall_at_10k"] - summary["natural_language"]["recall_at_10k"] == 1
    assert any("found nothing on 1 of 2 queries" in alert for alert in report["alerts"])
    assert report["timings"]["symbol index"] > 0


@needs_rg
def test_queries_are_literal_unless_they_are_patterns(tmp_path):
    queries = [r"\bRetry\w+\(", "--files", "a.c", "<|endoftext|>", "(unclosed", "# Shop\n\nIt"]
    flags = write_queries(tmp_path, dict.fromkeys(queries, HOLDERS))
    literal = rows_of(armlab_json("tokens", *flags), "ripgrep-full")
    assert [row["files"] for row in literal] == [[], [], ["README.md"], ["README.md"], [], ["README.md"]]
    report = armlab_json("tokens", *flags, "--patterns")
    assert rows_of(report, "ripgrep-full")[0]["files"] == ["shop/api.py", "tests/test_retry.py"]
    assert rows_of(report, "ripgrep-full")[4]["tokens"] is None
    assert report["gate"] == "not_evaluated"


@needs_rg
@pytest.mark.parametrize(
    ("truth", "flags", "gate", "code"),
    [
        (NAME, ["--strict"], "passed", 0),
        (NAME, ["-strict", "-budget-ratio", "0.001"], "failed", 1),
        (NAME, ["-strict=false", "-budget-ratio=0.001"], "failed", 0),
        (NAME, ["-strict", "-skip-ripgrep"], "not_evaluated", 1),
        (NAME, ["-strict", "-skip-ripgrep=true", "--budget-ratio", "0"], "disabled", 0),
        (QUESTION, ["--strict"], "not_evaluated", 1),
        (QUESTION, [], "not_evaluated", 0),
    ],
)
def test_the_gate(tmp_path, truth, flags, gate, code):
    result = armlab("tokens", *write_queries(tmp_path, truth), *flags, "-format", "json")
    assert (json.loads(result.stdout)["gate"], result.exit_code) == (gate, code)
    assert f"Gate {gate.replace('_', ' ')}: " in result.stderr


def test_one_dash_writes_both_files_and_the_repo_defaults_to_here(tmp_path, monkeypatch):
    write_queries(tmp_path, NAME)
    monkeypatch.chdir(tmp_path / "corpus")
    flags = "-queries ../queries.json -groundtruth ../groundtruth.json -top-k 1 -skip-ripgrep"
    result = armlab(
        "tokens",
        *flags.split(),
        "-encoding=o200k_base",
        "-out",
        "../new/report.md",
        "-json",
        "../report.json",
    )
    assert (result.exit_code, result.stdout) == (0, "")
    report = json.loads((tmp_path / "report.json").read_text())
    assert rows_of(report, "symbols")[0]["files"] == ["shop/retry.py"]
    assert list(report["pipelines"]) == ["symbols", "query-blind"]
    markdown = (tmp_path / "new/report.md").read_text()
    assert "| query-blind" in markdown
    assert "o200k" in markdown
    assert armlab_json("report", "last")["rows"] == report["rows"]


def test_queries_and_truth_inside_the_corpus_are_out_of_reach(tmp_path):
    write_queries(tmp_path, NAME)
    report = armlab_json("tokens", "--queries", "queries.json", "--skip-ripgrep")
    assert all(path.startswith("corpus/") for row in report["rows"] for path in row["files"])


def test_missing_truth_and_missing_paths_score_0_with_a_warning(tmp_path):
    flags = write_queries(tmp_path, {"RetryPolicy": None, "total_price": ["cart.py"]})
    report = armlab_json("tokens", *flags, "--skip-ripgrep")
    assert [row["recall_at_10k"] for row in rows_of(report, "symbols")] == [0, 0]
    assert "no ground truth" in report["warnings"][0]
    assert "Did you mean 'shop/cart.py'?" in report["warnings"][1]


def test_expected_lines_get_line_hits(tmp_path):
    flags = write_queries(tmp_path, {"total_price": ["shop/cart.py:3"]})
    pipelines = armlab_json("tokens", *flags, "--skip-ripgrep")["pipelines"]
    assert [each["line_hit_at_2k"] for each in pipelines.values()] == [1, 0]


def test_without_rg_it_says_how_to_install_it_or_skip_it(tmp_path, monkeypatch):
    flags = write_queries(tmp_path, NAME)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = armlab("tokens", *flags)
    assert result.exit_code == 2
    assert "install ripgrep" in result.stderr
    assert "--skip-ripgrep" in result.stderr
    assert armlab("tokens", *flags, "--skip-ripgrep").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-top-k 0", "--top-k must be"),
        ("-budget-ratio -1", "--budget-ratio must be"),
        ("-budget-ratio nan", "--budget-ratio must be"),
        ("-encoding gpt2", "Unknown encoding"),
        ("-repo nowhere", "not a folder"),
        ("-groundtruth nowhere.json", "not a file"),
        ("-json queries.json", "would be overwritten"),
        ("-out corpus", "Cannot write"),
        ("-out queries.json/report.md", "Cannot write"),
        ("-topk 3", "--top-k"),
        ("pilot", "not both"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_runs(tmp_path, flags, message):
    result = armlab("tokens", *write_queries(tmp_path, NAME), *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_control_runs_even_when_other_arms_are_chosen(tmp_path):
    write_queries(tmp_path, NAME, toml="")
    assert list(armlab_json("run", tmp_path, "--arms", "symbols")["pipelines"]) == ["symbols", "query-blind"]


def test_check_warns_of_a_top_hit_that_is_not_expected_and_keeps_the_query(tmp_path):
    write_queries(tmp_path, {"RetryPolicy": ["shop/api.py"], **QUESTION}, toml="")
    checked = armlab_json("check", tmp_path)
    assert len(checked["tasks"]) == 2
    (warning,) = (each for each in checked["warnings"] if "top hit" in each)
    assert "shop/retry.py" in warning


@needs_rg
@pytest.mark.parametrize("name", [["armlab-tokens"], pytest.param([], marks=pytest.mark.registry)])
def test_a_bundled_set_passes_its_gate_and_its_truth_exists(name):
    report = armlab_json("tokens", *name, "--strict")
    assert not [warning for warning in report["warnings"] if "query" in warning]
    assert report["pipelines"]["symbols"]["identifier"]["recall_at_2k"] >= 0.9
