"""The commands that both sites have."""

from typing import Annotated

from typer import Option, Typer

from faultferry.cli import site_wording  # noqa: F401  # registers the words for what these commands return
from faultferry.cli.commands import command
from faultferry.cli.output import progress_bar
from faultferry.service.client import Client
from faultferry.service.schemas import AuditEntry, IssuedToken, Job, NewToken, StaffRole, Token

Days = Annotated[float | None, Option(help=NewToken.model_fields["days"].description)]
Wait = Annotated[bool, Option(help="Follow the job to its end. It goes on at the site either way.")]


def add_shared_commands(app: Typer, client: type[Client]) -> None:
    @command(app, site=client)
    def jobs(site: Client, batch: Annotated[str | None, Option(help="Only this batch's.")] = None) -> list[Job]:
        """List the jobs."""
        return site.jobs(batch)

    @command(app, site=client)
    def watch(site: Client, job_id: str) -> Job:
        """Follow a job to its end."""
        with progress_bar("Working") as progress:
            site.wait(job_id, progress)
        return site.job(job_id)

    @command(app, site=client)
    def cancel(site: Client, job_id: str) -> Job:
        """Stop a job that is queued or running."""
        return site.cancel(job_id)

    @command(app, site=client)
    def audit(site: Client) -> list[AuditEntry]:
        """List who did what, oldest first."""
        return site.audit()

    @command(app, site=client)
    def create_token(site: Client, name: str, role: Annotated[StaffRole, Option()], days: Days = None) -> IssuedToken:
        """Print a new token. It is a secret, and is shown only once."""
        return site.create_token(name, role, days)

    @command(app, site=client)
    def tokens(site: Client) -> list[Token]:
        """List the tokens' names and roles."""
        return site.tokens()

    @command(app, site=client)
    def revoke_token(site: Client, name: str) -> Token:
        """Stop a token at once."""
        return site.revoke_token(name)
