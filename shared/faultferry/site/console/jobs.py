"""Jobs and their progress. Each site says in `job_links.html` where a job's result is."""

from fastapi import Response
from sqlalchemy import select

from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.jobs import queue as rest
from faultferry.site.store.tables import JobRow

pages = Pages()


@pages.get("/jobs")
def jobs(visit: Visit) -> Response:
    newest_first = select(JobRow.key).order_by(JobRow.id.desc())
    listed = visit.paging.page(visit.session, newest_first, lambda key: rest.get_job(visit.session, key))
    return visit.show("jobs.html", jobs=listed)


@pages.get("/jobs/{job_id}")
def job(visit: Visit, job_id: str) -> Response:
    return visit.show("job.html", job=rest.get_job(visit.session, job_id))


@pages.post("/jobs/{job_id}/cancel")
def cancel_job(visit: Visit, job_id: str) -> Response:
    rest.cancel_job(visit.session, visit.audit, job_id)
    return visit.go(visit.url("job", job_id=job_id))
