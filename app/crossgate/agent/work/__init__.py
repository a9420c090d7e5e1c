"""Whose work is in a commit, whoever makes it.

`calls` notes when each tool call begins, `watch` credits the files that changed during it to its agent, and
`journal` keeps those claims until they are committed. `replaced` finds work that comes from other commits.
"""
