from armlab.engine.workspace.place import Place


def test_arguments_that_lead_out_of_the_copy_are_found_from_the_set_and_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("set", "server"):
        (tmp_path / name).mkdir()
    words = Place(tmp_path / "copy", tmp_path / "set").expand(["~/server", "../server", "../gone", "."])
    assert words == [f"{tmp_path}/server", f"{tmp_path}/set/../server", "../gone", "."]
