"""The ways in which GitHub fails. Messages reach logs and check runs, so they never hold a credential."""

from typing import Any


class GitHubError(Exception):
    def __init__(self, message: str, status: int | None = None, body: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


class NotFoundError(GitHubError):
    """It does not exist, or this token cannot see it."""


class NotGivenError(GitHubError):
    def __init__(self, what: str = "a value that is needed") -> None:
        super().__init__(f"GitHub does not give {what}")


class TooSlowError(GitHubError):
    """The request timed out, as a large query does."""


class RepositoryNotFoundError(GitHubError):
    """The repository was renamed, transferred, deleted or taken out of the installation."""


class InstallationGoneError(GitHubError):
    """The installation is suspended or deleted."""


class RateLimitedError(GitHubError):
    def __init__(self, retry_at: float) -> None:
        super().__init__("GitHub's rate limit for this installation is used up")
        self.retry_at = retry_at


class StaleReadError(GitHubError):
    """The read is too old to learn anything from, so it is dropped and counts as a failed one."""

    def __init__(self) -> None:
        super().__init__("GitHub still shows an older state than the one that it announced")
