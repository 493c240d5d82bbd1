import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.kinds.finder.catalog import load_catalog, named_in


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Watch for Off-by-one errors.", {"off-by-one": "Off by one"}),
        ("Find arguments that were swapped", {"swapped-arguments": "arguments that were swapped"}),
        ("wrong_attribute", {"wrong-attribute": "wrong attribute"}),
        ("Are coroutines\nawaited?", {"dropped-await": "awaited"}),
        ("a forgotten keyword\nargument", {"missing-argument": "forgotten keyword argument"}),
        ("Say what is wrong. Variables matter.", {}),
        ("- swapped lines\n- arguments", {}),
        ("Read the code carefully and report real bugs as path:line.", {}),
    ],
)
def test_a_brief_names_an_archetype_in_any_wording(text, named):
    assert named_in(text, load_catalog()) == named


def test_an_extension_adds_archetypes_and_phrases_and_can_switch_one_off(tmp_path):
    (file := tmp_path / "more.toml").write_text(
        '[archetypes.naive-time]\ndescription = "Drop a time zone."\nphrases = ["time zone"]\n'
        '[archetypes.off-by-one]\nphrases = ["obiwan"]\n[archetypes.wrong-logic]\nweight = 0\n'
    )
    catalog = load_catalog(file)
    assert set(named_in("Time zones. Obiwan.", catalog)) == {"naive-time", "off-by-one"}
    assert "off-by-one" in named_in("fencepost", catalog)
    assert "wrong-logic" not in catalog


def test_a_fault_in_an_extension_names_its_line(tmp_path):
    (file := tmp_path / "more.toml").write_text('\n[archetypes.mine]\nphrases = ["x"]\n')
    with pytest.raises(InputError, match=r"more\.toml:2: .* no description"):
        load_catalog(file)


@pytest.mark.parametrize(
    ("text", "archetype"),
    [
        ("Look for < where <= is needed.", "off-by-one"),
        ("`>=` written as `>`", "off-by-one"),
        ("loops that run one too many times", "off-by-one"),
        ("parameters passed in the wrong position", "swapped-arguments"),
        ("arguments given the wrong way round", "swapped-arguments"),
        ("files that are left open", "missing-cleanup"),
        ("== in place of !=", "inverted-condition"),
        ("&& where || belongs", "wrong-logic"),
        ("plus for minus", "wrong-arithmetic"),
    ],
)
def test_a_paraphrase_names_its_archetype(text, archetype):
    assert archetype in named_in(text, load_catalog())


def test_markup_and_advice_on_method_name_nothing():
    advice = "> <rules>Trace input -> output.</rules> Report only if confidence >= 80. Do not report style."
    assert named_in(advice, load_catalog()) == {}
