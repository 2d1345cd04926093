"""The log: one JSON object a line, on standard error."""

import json
import logging
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)


class _AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "job_id": job_id.get(),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def log_as_json(level: str) -> None:
    """Libraries log only warnings and errors, since at lower levels they quote addresses and headers."""
    handler = logging.StreamHandler()
    handler.setFormatter(_AsJson())
    handler.setLevel(level.upper())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("faultferry.site").setLevel(logging.DEBUG)
    logging.getLogger("dbos").handlers = [handler]  # with none, it would add a plain one
    logging.getLogger("dbos").propagate = False
    # Its notice of a retry has the whole error, which may quote a row or an address. The site logs its own.
    logging.getLogger("dbos").addFilter(lambda record: "automatically retried" not in record.getMessage())
    # Even the warnings of these quote URLs, in which a webhook or a chat service has its secret.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = False
    warnings.filterwarnings("ignore", module="urllib3")


def with_fields(**fields: object) -> dict[str, object]:
    """For a log call's `extra`."""
    return {"fields": fields}
