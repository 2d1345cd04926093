"""A busy site's helper processes."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from faultferry.errors import RecordingError
from faultferry.site.store.site import Site
from faultferry_target.diagnoses import examining
from faultferry_target.diagnoses.examining import Examination, Examiners
from support import changed, wait_for
from support.states import SITES


@pytest.mark.kills
def test_a_helper_starts_under_load_gives_the_same_answers_and_may_die(model, later, tmp_path, monkeypatch):
    monkeypatch.setattr(examining, "WAITS_FOR_A_HELPER", 3)
    monkeypatch.setattr(examining, "MOST_HELPERS", 1)
    (site := Site(SITES["target"], tmp_path)).store_model(model.to_file())
    examiners, examination = Examiners(site), Examination(model.digest, later[:2], [])
    expected = examiners.examine(examination)
    assert not multiprocessing.active_children()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(examiners.examine, [examination] * 12)) == [expected] * 12
    wait_for(lambda: examiners._idle.qsize() == 2)
    (helper,) = multiprocessing.active_children()

    here, examine_here = [], examining._examine_here
    monkeypatch.setattr(examining, "_examine_here", lambda *given: here.append(1) or examine_here(*given))
    assert ([examiners.examine(examination) for _ in range(2)], len(here)) == ([expected] * 2, 1)
    for _ in range(2):
        with pytest.raises(RecordingError, match="shorter than a window"):
            examiners.examine(Examination(model.digest, [changed(later[0], later[0].samples[:9])], []))
    helper.kill()
    assert [examiners.examine(examination) for _ in range(3)] == [expected] * 3
    assert examiners._idle.qsize() == 1
