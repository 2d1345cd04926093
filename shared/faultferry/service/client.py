"""The calls that both sites answer."""

import time

from faultferry.errors import SiteError
from faultferry.progress import Progress, silent
from faultferry.service import schemas
from faultferry.service.transport import Transport


class Client(Transport):
    def jobs(self, batch: str | None = None) -> list[schemas.Job]:
        return self._list(schemas.Job, "jobs", batch=batch)

    def job(self, job_id: str) -> schemas.Job:
        return self._get(schemas.Job, "jobs", job_id)

    def cancel(self, job_id: str) -> schemas.Job:
        return self._post(schemas.Job, "jobs", job_id, "cancel")

    def audit(self) -> list[schemas.AuditEntry]:
        return self._list(schemas.AuditEntry, "audit")

    def create_token(self, name: str, role: schemas.StaffRole, days: float | None = None) -> schemas.IssuedToken:
        return self._post(schemas.IssuedToken, "tokens", body=schemas.NewToken.parse(name=name, role=role, days=days))

    def tokens(self) -> list[schemas.Token]:
        return self._list(schemas.Token, "tokens")

    def revoke_token(self, name: str) -> schemas.Token:
        return self._delete(schemas.Token, "tokens", name)

    def wait(self, job_id: str, progress: Progress = silent) -> int:
        """Follow a job to its end, and return the number of the model that it made."""
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.progress)
            time.sleep(0.1)
        if job.result is None:
            raise SiteError(409, f"Job {job.id} failed: {job.error}" if job.error else f"Job {job.id} was cancelled.")
        progress(1)
        return job.result
