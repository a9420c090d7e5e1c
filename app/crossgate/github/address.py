"""Where github.com, a ghe.com tenant or an Enterprise Server keeps its APIs and its pages."""

from dataclasses import dataclass

from yarl import URL

GITHUB_API_URL = "https://api.github.com"
_ENTERPRISE_PATH = "/api/v3"


@dataclass(frozen=True)
class Address:
    rest: str
    graphql: str
    web: str
    is_enterprise_server: bool

    @classmethod
    def of(cls, api_url: str) -> "Address":
        rest = api_url.rstrip("/")
        if rest.endswith(_ENTERPRISE_PATH):
            web = rest.removesuffix(_ENTERPRISE_PATH)
            return cls(rest, f"{web}/api/graphql", web, is_enterprise_server=True)
        return cls(rest, f"{rest}/graphql", rest.replace("://api.", "://", 1), is_enterprise_server=False)

    def owns(self, url: str) -> bool:
        return URL(url).origin() == URL(self.rest).origin()
