"""JSON logs with credentials struck out. Nothing is printed until `log_to_stderr` is called."""

import logging
import re
from typing import Any

import structlog

_CREDENTIAL = re.compile(
    r"(?:gh[pousr]_|github_pat_)[\w.-]+"
    r"|(?<![\w/-])sk-[\w-]{16,}"
    r"|(?:(?<=Bearer )|(?<=password=)|(?<=client_secret=))[^\s&'\"]+"
    r"|eyJ[\w-]+\.[\w-]+\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*"
    r"|(?<=://)[^/\s:@\"]*:[^/\s\"]*(?=@)"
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


def _redact_fields(_logger: Any, _name: str, event: Any) -> dict[str, Any]:
    """Redact each field before it is quoted, so that the line stays valid JSON."""
    return {
        name: value if isinstance(value, int | float | None) else redact(str(value))
        for name, value in event.items()
    }


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.format_exc_info,
                _redact_fields,
                structlog.processors.JSONRenderer(),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("crossgate").setLevel(level.upper())
