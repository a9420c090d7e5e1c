"""`.agents/crossgate.json`: a repository's keys replace the same keys of the file in the user's home."""

# ruff: noqa: PTH111, PTH118, PTH123
import json
import os

SETTINGS_FILE = ".agents/crossgate.json"
APPROVE, MERGE, RELEASE, STAMP = STEPS = ("approve", "merge", "release", "stamp")
AAYUDHA, ASSISTED_BY = STYLES = ("aayudha", "assisted-by")


class AgentSettings:
    """A faulty key keeps its default, so a typing mistake never switches a human-only step off."""

    def __init__(self, root: str | None) -> None:
        self.trailers = AAYUDHA
        self.human_only = list(STEPS)
        self.human_commands: list[str] = []
        self.faults: list[str] = []
        for folder in dict.fromkeys(filter(None, (os.path.expanduser("~"), root))):
            self._read(os.path.join(folder, SETTINGS_FILE))

    def _read(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                content = file.read()
            values = json.loads(content) if content.strip() else {}
        except (FileNotFoundError, NotADirectoryError):
            return
        except (OSError, ValueError) as error:
            self.faults.append(f"{path} cannot be read as plain JSON: {error}")
            return
        if not isinstance(values, dict):
            self.faults.append(f"{path} must hold a JSON object")
            return
        for key, value in values.items():
            if fault := self._set(key, value):
                self.faults.append(f"{path}: {key} {fault}")

    def _set(self, key: str, value: object) -> str | None:
        items = value if isinstance(value, list) else [value]
        words = [item.strip() for item in items if isinstance(item, str) and item.strip()]
        names = [word.lower() for word in words]
        if key == "trailers":
            if len(names) != 1 or names[0] not in STYLES:
                return f"must be {' or '.join(STYLES)}"
            self.trailers = names[0]
        elif key == "human_only":
            if len(names) != len(items) or not set(names) <= set(STEPS):
                return f"must be a list drawn from {', '.join(STEPS)}"
            self.human_only = names
        elif key == "human_commands":
            if len(words) != len(items):
                return 'must be a list of commands, such as "npm publish"'
            self.human_commands = words
        else:
            return "is not a setting: use trailers, human_only or human_commands"
        return None
