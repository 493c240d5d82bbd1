import re

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.recordings import RECORDINGS, add_recording, recording_file
from tests.support.lab import armlab_json


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_a_whole_run_of_its_set_and_says_what_it_is(store, name):
    run = add_recording(store, name)
    assert (add_recording(store, name), store.runs.count()) == (run, 1)
    assert store.runs.get(run).set_name == name
    report = armlab_json("report", run)
    assert {each["status"] for each in report["sessions"]} == {"done"}
    assert "recording" in " ".join(report["labels"])
    assert not any(grade.by_person or grade.judge for grade in store.grades.standing(run))


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_small_and_names_no_folder_of_the_machine_that_made_it(name):
    data = recording_file(name).read_bytes()
    assert len(data) < 1_500_000
    assert not re.findall(rb"/(?:tmp|root|home|work|Users)/[\w.]+", data)


def test_the_first_recording_keeps_the_grades_that_code_gave(store):
    run = add_recording(store)
    assert [grade.by_code for grade in store.grades.standing(run)] == [True] * 24


def test_the_pilots_recording_has_its_corpus_for_the_cited_lines(store):
    run = add_recording(store, "pilot")
    assert len(store.snapshots.load(store.runs.manifest(run).snapshots["default"]).files) == 44


def test_an_unknown_recording_is_refused_with_the_nearest_name(store):
    with pytest.raises(InputError, match="no recording of 'pilt'") as refused:
        add_recording(store, "pilt")
    assert "pilot" in refused.value.fix
