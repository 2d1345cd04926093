"""Jobs and their progress. Each site says in `job_links.html` where a job's result is."""

from fastapi import Response

from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.jobs import queue

pages = Pages()


@pages.get("/jobs")
def jobs(visit: Visit) -> Response:
    return visit.show("jobs.html", jobs=queue.list_jobs(visit.session, visit.paging, newest_first=True))


@pages.get("/jobs/{job_id}")
def job(visit: Visit, job_id: str) -> Response:
    return visit.show("job.html", job=queue.get_job(visit.session, job_id))


@pages.post("/jobs/{job_id}/cancel")
def cancel_job(visit: Visit, job_id: str) -> Response:
    queue.cancel_job(visit.work, job_id)
    return visit.go(visit.url("job", job_id=job_id))
