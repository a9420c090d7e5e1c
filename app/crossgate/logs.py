"""JSON logs with credentials struck out. Nothing is printed until `log_to_stderr` is called."""

import logging
import re
from typing import Any

import structlog

_CREDENTIAL = re.compile(
    r"(?:gh[pousr]_|github_pat_)[\w.-]+"
    r"|eyJ[\w-]+\.[\w-]+\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*"
    r"|(?<=://)[^/\s:@\"]*:[^/\s@\"]*(?=@)"
)
logging.getLogger("crossgate").addHandler(logging.NullHandler())
log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("crossgate"),
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.contextvars.merge_contextvars,
        structlog.processors.format_exc_info,
        structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
    ],
    wrapper_class=structlog.stdlib.BoundLogger,
).bind()


def redact(text: str) -> str:
    return _CREDENTIAL.sub("[redacted]", text)


def log_to_stderr(level: str) -> None:
    as_json = structlog.processors.JSONRenderer()

    def render(logger: Any, name: str, event: Any) -> str:
        return redact(str(as_json(logger, name, event)))

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.format_exc_info,
                render,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("crossgate").setLevel(level.upper())
