"""How the sandbox says no."""


class GitHubRefusalError(Exception):
    """GitHub would not do this. Over HTTP it becomes a reply with this status."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


def not_found() -> GitHubRefusalError:
    return GitHubRefusalError("Not Found", 404)
