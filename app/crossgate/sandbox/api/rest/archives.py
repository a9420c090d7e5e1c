"""REST: a commit's archive, and single blobs."""

import base64
import secrets
import zipfile
from fnmatch import fnmatchcase
from functools import lru_cache
from io import BytesIO

from aiohttp import web

from crossgate.sandbox.git import Commit, Submodule, mode_of, object_id
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.errors import not_found
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.routing import Call, Routes

# Stands in for the token that GitHub puts in the address of a private repository's archive.
_TOKEN = secrets.token_hex()
routes = Routes()


@routes.add("GET", "/repos/{owner}/{repo}/zipball/{ref}", status=302)
def get_archive(call: Call) -> web.Response:
    repository = call.repository("contents")
    if (commit := repository.resolve(call.http.match_info["ref"])) is None:
        raise not_found()
    # The same server under another name stands in for codeload.github.com.
    address = call.http.url.with_host("localhost").with_path(f"/_codeload/{repository.id}/{commit.sha}")
    return web.Response(status=302, headers={"Location": str(address.with_query(token=_TOKEN))})


@routes.add("GET", "/_codeload/{id}/{sha}", caller="anyone", api=False)
def download_archive(call: Call) -> web.Response:
    call.logged.resource = "codeload"
    repository = call.sandbox.repositories.get(call.number("id"))
    commit = repository.resolve(call.http.match_info["sha"]) if repository else None
    # Stricter than GitHub, so that a token sent to this host fails a test.
    if commit is None or call.http.query.get("token") != _TOKEN or "Authorization" in call.http.headers:
        raise not_found()
    return web.Response(body=zipped(commit), content_type="application/zip")


@lru_cache(maxsize=1)
def zipped(commit: Commit) -> bytes:
    """Of git's attributes it knows `export-ignore` and `export-subst`, in the root's file."""
    rules = [line.split() for line in commit.tree.get(".gitattributes", b"").decode().splitlines()]

    def has(path: str, attribute: str) -> bool:
        patterns = (rule[0].strip("/") for rule in rules if attribute in rule[1:])
        return any(fnmatchcase(path, each) or path.startswith(f"{each}/") for each in patterns)

    with zipfile.ZipFile(archive := BytesIO(), "w") as files:
        for path, content in commit.tree.items():
            if not has(path, "export-ignore") and not isinstance(content, Submodule):
                entry = zipfile.ZipInfo(f"archive-{commit.sha[:7]}/{path}")
                entry.external_attr = int(mode_of(content), 8) << 16
                filled = content.replace(b"$Format:%H$", commit.sha.encode())
                files.writestr(entry, filled if has(path, "export-subst") else content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


@routes.add("GET", "/repos/{owner}/{repo}/git/blobs/{file_sha}")
def get_blob(call: Call) -> Json | web.Response:
    repository, sha = call.repository("contents"), call.http.match_info["file_sha"]
    written = (each for commit in repository.commits.values() for each in commit.edits.values())
    content = next((each for each in written if each is not None and object_id("blob", each) == sha), None)
    if content is None:
        raise not_found()
    if ".raw" in call.http.headers.get("Accept", ""):
        return web.Response(body=bytes(content))
    return {
        "sha": sha,
        "node_id": f"B_{sha}",
        "url": f"{payloads.api_url(repository)}/git/blobs/{sha}",
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
    }
