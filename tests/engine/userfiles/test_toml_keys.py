from pathlib import Path

from armlab.engine.userfiles.toml_keys import parse_toml


def test_a_no_break_space_stays_only_inside_a_string():
    text = '# it\'s pasted\n\xa0a\xa0=\xa0[\'10\xa0kg\',\xa0"""x\n\xa0y"""]\n'
    assert parse_toml(Path("s.toml"), text) == {"a": ["10\xa0kg", "x\n\xa0y"]}
