"""The agent CLIs that Crossgate works with, and what each calls things."""

# ruff: noqa: PTH111, PTH118, PTH123
import os
from enum import Enum, auto


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    FINISH = auto()


class Host:
    name: str  # As typed after --host, and the name of its executable.
    title: str
    stamp_name: str  # Also the name by which AgentLTL's packaged rules know the host.
    proven_version: str
    home_variable: str
    events: dict[str, Moment]
    repository_hooks: str
    user_hooks: str
    repository_mcp: str
    user_mcp: str
    user_instructions: str
    skills = ".agents/skills"

    @property
    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(f"~/.{self.name}")

    def hook_file(self, root: str | None) -> str:
        """The hook file of the repository at `root`, or with None the user's."""
        return os.path.join(root, self.repository_hooks) if root else os.path.join(self.home, self.user_hooks)

    def mcp_file(self, root: str | None) -> str:
        return os.path.join(root, self.repository_mcp) if root else os.path.join(self.home, self.user_mcp)

    def is_installed(self, root: str | None) -> bool:
        try:
            with open(self.hook_file(root), "rb") as file:
                text = file.read()
        except OSError:
            return False
        return b"crossgate" in text and f" hook {self.name} ".encode() in text


class Copilot(Host):
    name, title, stamp_name, proven_version = "copilot", "Copilot CLI", "copilot-cli", "1.0.102"
    home_variable = "COPILOT_HOME"
    events = {  # noqa: RUF012
        "sessionStart": Moment.START,
        "userPromptSubmitted": Moment.PROMPT,
        "preToolUse": Moment.BEFORE_TOOL,
        "postToolUse": Moment.AFTER_TOOL,
        "postToolUseFailure": Moment.AFTER_TOOL,
        "agentStop": Moment.FINISH,
    }
    repository_hooks, user_hooks = ".github/hooks/crossgate.json", "hooks/crossgate.json"
    repository_mcp, user_mcp = ".mcp.json", "mcp-config.json"
    user_instructions = "copilot-instructions.md"


class Codex(Host):
    name, title, stamp_name, proven_version = "codex", "Codex CLI", "codex", "0.177.3"
    home_variable = "CODEX_HOME"
    events = {  # noqa: RUF012
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.BEFORE_TOOL,
        "PostToolUse": Moment.AFTER_TOOL,
        "Stop": Moment.FINISH,
    }
    repository_hooks, user_hooks = ".codex/hooks.json", "hooks.json"
    repository_mcp, user_mcp = ".codex/config.toml", "config.toml"
    user_instructions = "AGENTS.md"


class Claude(Host):
    name, title, stamp_name, proven_version = "claude", "Claude Code", "claude-code", "2.1.358"
    home_variable = "CLAUDE_CONFIG_DIR"
    events = Codex.events | {"PostToolUseFailure": Moment.AFTER_TOOL}
    repository_hooks, user_hooks = ".claude/settings.json", "settings.json"
    repository_mcp, user_mcp = ".mcp.json", ".claude.json"
    user_instructions = "CLAUDE.md"
    skills = ".claude/skills"

    def mcp_file(self, root: str | None) -> str:
        if root or os.environ.get(self.home_variable):
            return super().mcp_file(root)
        return os.path.expanduser(f"~/{self.user_mcp}")


class Gemini(Host):
    name, title, stamp_name, proven_version = "gemini", "Gemini CLI", "gemini-cli", "0.72.0"
    home_variable = "GEMINI_CLI_HOME"
    events = {  # noqa: RUF012
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.PROMPT,
        "BeforeTool": Moment.BEFORE_TOOL,
        "AfterTool": Moment.AFTER_TOOL,
        "AfterAgent": Moment.FINISH,
    }
    repository_hooks = repository_mcp = ".gemini/settings.json"
    user_hooks = user_mcp = "settings.json"
    user_instructions = "GEMINI.md"

    @property
    def home(self) -> str:
        return os.path.join(os.environ.get(self.home_variable) or os.path.expanduser("~"), ".gemini")


COPILOT, CLAUDE, CODEX, GEMINI = Copilot(), Claude(), Codex(), Gemini()
HOSTS: dict[str, Host] = {host.name: host for host in (COPILOT, CLAUDE, CODEX, GEMINI)}
