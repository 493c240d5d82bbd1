import pytest

from armlab.engine.store.encoding import to_json
from armlab.engine.system import secrets
from armlab.engine.system.key_patterns import find_keys


@pytest.mark.parametrize(
    ("text", "name", "key"),
    [
        ("TOKEN=abc123", "", "abc123"),
        ("PGPASSWORD=two words&more", "", "two words&more"),
        ("s3cr3t", "--api-key", "s3cr3t"),
        ("--apiKey=s3cr3t", "", "s3cr3t"),
        ("Bearer s3cr3t", "Authorization", "s3cr3t"),
        ("Authorization: Bearer s3cr3t", "--header", "s3cr3t"),
        ("Bearer ${DOCS_TOKEN:-s3cr3t}", "Authorization", "s3cr3t"),
        ("X-Api-Key:s3cr3t", "-H", "s3cr3t"),
        ("cd /srv && GH_PAT='s3cr3t' server", "-c", "s3cr3t"),
        ("server --token s3cr3t --stdio", "-c", "s3cr3t"),
        ('{"port": 1, "accessToken": "s3cr3t"}', "--config", "s3cr3t"),
        ("https://example.test/mcp?page=2&api_key=s3cr3t&x=1", "url", "s3cr3t"),
        (
            "https://example.test/s/9f8e7d6c5b4a39281706f5e4d3c2b1a0/mcp",
            "url",
            "9f8e7d6c5b4a39281706f5e4d3c2b1a0",
        ),
        ("postgres://app:p@ss1@db.test/shop", "DATABASE_URL", "p@ss1"),
        ("ghp_0123456789abcdefGHIJ", "ANYTHING", "ghp_0123456789abcdefGHIJ"),
    ],
)
def test_a_key_is_found_by_its_name_or_its_shape(text, name, key):
    first = find_keys(text, name)[0]
    assert text[first.start : first.end] == key


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("PGPASSWORD=postgres", ""),
        ("placeholder", "OPENAI_API_KEY"),
        ("postgres://postgres:postgres@localhost/db", ""),
        ("Bearer ${DOCS_TOKEN}", "Authorization"),
        ("/run/secrets/gh", "--token"),
        ("tokens.txt", "--token-file"),
        ("--stdio", "--no-auth"),
        ("cl100k_base", "--tokenizer"),
        ("MAX_TOKENS=10000000", ""),
        ("GIT_AUTHOR_NAME=Ann4", ""),
        ("https://gateway.test/v1/9f8e7d6c5b4a39281706f5e4d3c2b1a0/openai", "base_url"),
        ("PATH=bin1:bin2", ""),
        ("TOKEN=[key:GH_PAT]", ""),
        ("sk-learn-documentation-server", ""),
        ("TOKEN=$(cat file) server", "-c"),
    ],
)
def test_what_only_looks_like_a_key_is_left_alone(text, name):
    assert find_keys(text, name) == []


def test_striking_a_key_keeps_json_whole():
    for key in ("90817263", 'quo"ted\\key1'):
        secrets.remember(key)
    stored = to_json({"tokens": 908172635, "text": 'a quo"ted\\key1 and 90817263'})
    assert stored == '{"tokens":908172635,"text":"a [key] and [key]"}'
