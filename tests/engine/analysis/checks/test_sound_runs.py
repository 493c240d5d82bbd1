from bench.checks import checks_of


def test_sound_runs_raise_nothing():
    assert [check for seed in range(25) for check in checks_of(seed)] == []
