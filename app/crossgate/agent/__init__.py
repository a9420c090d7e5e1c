"""What runs beside a coding agent: hooks, commit stamps, their installer, the MCP server and doctor.

`hook` and the modules that it imports at the top run before every tool call. They use `os.path` and plain
classes, because importing pathlib, typing or dataclasses would take longer than all their work.
"""
