import pytest

from support.deployment import Deployment
from support.kills import kill_under_load


@pytest.mark.parametrize("on_postgres", [False, True])
def test_kills_under_load_lose_nothing_that_was_acknowledged(request, on_postgres, model, field, tmp_path):
    places = {"database_url": request.getfixturevalue("postgres").new_database()} if on_postgres else {}
    with Deployment(tmp_path, "faultferry_target", **places) as site:
        happened, wrong = kill_under_load(site, model, field[::2], kills=3, seed=on_postgres)
    assert wrong == dict.fromkeys(wrong, 0)
    assert happened["models"] >= happened["jobs acknowledged"] > 0
