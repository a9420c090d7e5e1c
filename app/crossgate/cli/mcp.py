"""`crossgate mcp`."""

from crossgate.mcp import build_server


def command() -> None:
    """Serve the read-only tools status, pick_reviewer and doctor to an agent, over stdio."""
    build_server().run()
