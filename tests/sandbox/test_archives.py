from crossgate.sandbox.api.rest import archives
from crossgate.sandbox.git import object_id
from tests.sandbox import specs


async def test_a_blob_matches_the_specification(sandbox, client):
    sandbox.add_repository("acme/shop", {"logo.png": b"\0"})
    (route,) = (each for each in archives.routes if each.handler is archives.get_blob)
    path = route.path.format(owner="acme", repo="shop", file_sha=object_id("blob", b"\0"))
    reply = await client.send("GET", path, await client.token(), None)
    assert reply.json["content"] == "AA==\n"
    assert not specs.reply_faults("GET", route.path, reply.status, reply.json)
