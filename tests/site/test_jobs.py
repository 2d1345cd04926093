import pytest

from faultferry.errors import SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from faultferry.service.target_schemas import AdaptationRequest
from support import READING, wait_for


def test_the_api_answers_while_a_job_runs_and_can_cancel_it(source, published, name):
    job = source.client.train(TrainingRequest(dataset=published, model=name, method="sfuda", window=64))
    wait_for(lambda: source.client.job(job.id).progress > 0)
    assert source.http.get("/readyz").is_success
    assert source.client.job(job.id).state == "running"
    source.client.cancel(job.id)
    with pytest.raises(SiteError, match="cancelled"):
        source.client.wait(job.id)
    assert source.client.wait(source.client.train(TrainingRequest(dataset=published, model=name)).id) == 1


def test_one_idempotency_key_makes_one_job(source, published, name):
    def post(seed):
        body = {"dataset": published, "model": name, "seed": seed}
        return source.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": name})

    first, again, other = post(0), post(0), post(1)
    assert (first.status_code, again.status_code, other.status_code) == (202, 202, 422)
    assert [job.id for job in source.client.jobs() if job.subject == name] == [first.json()["id"]]
    assert again.json()["id"] == first.json()["id"]


def test_a_failed_job_gives_its_reason_and_stores_nothing(target, asset, folders):
    target.client.upload(asset, find_files(folders / "field" / "jam"), READING)
    with pytest.raises(SiteError, match="train with shot too"):
        target.client.wait(target.client.adapt(AdaptationRequest(asset=asset, method="shot")).id)
    assert len(target.client.asset_models(asset)) == 1
