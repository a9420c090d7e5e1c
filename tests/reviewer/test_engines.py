"""The same scripted model through every engine: each vendor's wire format, and the real Copilot CLI."""

import base64
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from crossgate.config.reviewer import Endpoint
from crossgate.config.settings import SettingsError
from crossgate.config.vendors import with_dots
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate.sandbox.git import Change
from crossgate.sandbox.harness import GivenSettings
from tests.copilot.cli import offline_copilot
from tests.copilot.model import call, say
from tests.support.endpoint import approve, is_check, ruling, verdict
from tests.support.one_review import Watching, review_of, screenshots, submission, words
from tests.support.reviewing import BUILTIN, CLAUDE, GEMINI, GPT, pushed, reviewing, use_environment
from tests.support.vendors import heard, scripted_vendors

MODELS = {"compatible": GPT, "openai": GPT, "anthropic": CLAUDE, "google": GEMINI, "copilot": GPT}
APIS = [name for name in MODELS if name != "copilot"]
BY_GROK = "Take a currency\n\nAayudha-Model: grok-4"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


@pytest.fixture(params=MODELS)
async def engine(request, monkeypatch, tmp_path):
    name = request.param
    async with scripted_vendors() as vendors:
        with ExitStack() as stack:
            environment = vendors.environment
            if name == "copilot":
                cli = stack.enter_context(offline_copilot(tmp_path / "home"))
                environment = cli.environment
                cli.model.script(
                    *[lambda body: vendors.heard.append(heard(body)) or vendors.model(heard(body))] * 60
                )
            use_environment(monkeypatch, {"PATH": "/usr/bin:/bin"} | environment)
            settings = {"review_engines": name, "review_models": MODELS[name]}
            settings["review_endpoints"] = {"compatible": {"url": vendors.compatible_url}}
            prefix = "repository-" if name == "copilot" else ""
            yield SimpleNamespace(
                name=name, model=MODELS[name], vendors=vendors, settings=settings, prefix=prefix
            )


def caller_hunter(prefix):
    """It knows no file's name: what it reports, it has from its tools."""

    def model(request):
        if not request.results:
            return call(f"{prefix}search", text="= charge(")
        path, line, code = request.results[0].split("\n")[1].split(":", 2)
        if len(request.results) == 1:
            return call(f"{prefix}read", path=path.strip('"'), first=int(line))
        if is_check(request.body):
            return ruling("confirmed")(request.body)
        broken = {"file": path.strip('"'), "line": int(line), "severity": "serious", "why": code.strip()}
        return (approve if "," in request.results[1].split("\n")[1] else verdict("request_changes", broken))(
            request.body
        )

    return model


async def test_a_broken_caller_in_an_unchanged_file_fails_the_check_until_it_is_fixed(engine):
    engine.vendors.model = caller_hunter(engine.prefix)
    files = {"pay.py": "def charge(cents): ...\n", "shop/cart.py": "import pay\nreceipt = charge(5)\n"}
    async with reviewing(**engine.settings) as world:
        repository = world.sandbox.add_repository(files={".github/crossgate.yml": BUILTIN, **files})
        pull = repository.open_pull([Change(BY_GROK, {"pay.py": "def charge(cents, currency): ...\n"})])
        await world.settle()
        assert pull.check.conclusion == "failure"
        assert "`shop/cart.py:2` **Serious**: `receipt = charge(5)`" in pull.check.summary
        assert "could not settle" not in pull.check.summary
        assert "cart.py" not in engine.vendors.heard[0].text
        await pushed(
            world, pull, Change(BY_GROK, {"shop/cart.py": "import pay\nreceipt = charge(5, 'EUR')\n"})
        )
        assert pull.check.conclusion == "success"
        assert f"through `{engine.name}`, **approved**" in pull.check.summary
    offered = {tuple(sorted(each.tools)) for each in engine.vendors.heard}
    assert offered == {tuple(engine.prefix + name for name in ("diff", "list", "read", "search"))}


async def test_a_model_that_loops_is_stopped_and_gives_no_verdict(engine):
    engine.vendors.model = lambda request: call(f"{engine.prefix}list")
    settings = engine.settings | {"review_tool_calls": 2}
    meter = Meter(GivenSettings(**settings))
    attempt = await review_of(submission(), settings, engine.model, meter=meter)
    assert meter.money or meter.reserved, "its calls count towards the cap"
    assert (attempt.outcome, attempt.passing, "after its limit" in attempt.detail) == ("failed", False, True)
    assert (len(engine.vendors.heard), len(engine.vendors.heard[-1].results)) == (13, 2)


async def test_an_image_reaches_the_model(engine):
    engine.vendors.model = lambda request: approve(request.body)
    attempt = await review_of(screenshots(before=PIXEL, after=PIXEL), engine.settings, engine.model)
    text, look = engine.vendors.heard
    assert (attempt.outcome, text.shows(PIXEL), look.shows(PIXEL), look.tools) == (
        "approved",
        False,
        True,
        [],
    )


@pytest.mark.parametrize(
    ("engine", "name", "key"),
    [
        ("compatible", GPT, "none"),
        ("openai", GPT, "for-openai"),
        ("anthropic", "claude-opus-5-5", "for-anthropic"),
        ("google", GEMINI, "for-google"),
    ],
    indirect=["engine"],
)
async def test_each_call_has_its_vendors_name_and_key_and_is_reserved_and_metered(engine, name, key):
    engine.vendors.model = lambda request: approve(request.body) if request.results else call("list")
    meter = Watching(GivenSettings(**engine.settings))
    attempt = await review_of(submission(), engine.settings, engine.model, meter=meter)
    requests = engine.vendors.heard
    assert (attempt.outcome, {(each.model, each.key) for each in requests}) == ("approved", {(name, key)})
    assert [type(each) for each in meter.events] == [Call, Usage] * 2
    assert (meter.input_tokens, meter.output_tokens) == (sum(len(each.text) // 4 for each in requests), 20)
    assert all("16000" in str(each.body) for each in requests)


@pytest.mark.parametrize("engine", APIS, indirect=True)
@pytest.mark.parametrize(("status", "passing"), [(429, True), (503, True), (401, False)])
async def test_a_failure_is_tried_once_and_says_whether_it_may_pass(engine, status, passing):
    body = {"error": {"code": status, "message": "No, for-the key."}}
    engine.vendors.model = lambda _: {"status": status, "body": body, "headers": {"retry-after": "7"}}
    attempt = await review_of(submission(), engine.settings, engine.model)
    assert (attempt.passing, attempt.retry_after, len(engine.vendors.heard)) == (passing, 7 * passing, 1)
    assert (str(status) in attempt.detail, "for-" in attempt.detail) == (True, False)


@pytest.mark.parametrize("engine", APIS, indirect=True)
async def test_a_reply_in_prose_is_put_in_form(engine):
    engine.vendors.model = lambda request: approve(request.body) if "Fine." in request.texts else say("Fine.")
    attempt = await review_of(submission(), engine.settings, engine.model)
    assert (attempt.outcome, len(engine.vendors.heard)) == ("approved", 2)
    assert "request_changes" in engine.vendors.heard[1].texts, "the schema's choices are sent"


async def at(url, engine, monkeypatch):
    """Review with the engine's server at another address."""
    for name in filter(lambda name: name.endswith("_URL"), engine.vendors.environment):
        monkeypatch.setenv(name, url)
    settings = engine.settings | {"review_endpoints": {"compatible": {"url": url}}}
    meter = Meter(GivenSettings(**settings))
    return await review_of(submission(), settings, engine.model, meter=meter), meter


async def behind(handler, engine, monkeypatch):
    async with RawTestServer(handler) as server:
        return await at(str(server.make_url("/")), engine, monkeypatch)


@pytest.mark.parametrize("engine", APIS, indirect=True)
async def test_a_redirect_is_followed_only_within_the_endpoint(engine, monkeypatch):
    paths = []

    async def redirect(request):
        paths.append(request.path)
        elsewhere = f"{engine.vendors.compatible_url}/chat/completions"
        return web.Response(status=307, headers={"Location": elsewhere if paths[1:] else "/moved"})

    attempt, _ = await behind(redirect, engine, monkeypatch)
    assert (paths[1:], engine.vendors.heard, attempt.outcome) == (["/moved"], [], "failed")


@pytest.mark.parametrize("engine", APIS, indirect=True)
@pytest.mark.parametrize("hangs_up", [True, False])
async def test_a_call_with_no_usable_answer_fails_and_counts_towards_the_cap(engine, monkeypatch, hangs_up):
    async def answer(request):
        await request.read()
        if hangs_up:
            request.transport.close()
        return web.json_response({})

    attempt, meter = await behind(answer, engine, monkeypatch)
    assert (attempt.outcome, attempt.passing, meter.reserved > 0) == ("failed", hangs_up, True)


@pytest.mark.parametrize("engine", APIS, indirect=True)
async def test_a_call_that_never_connects_is_free(engine, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        attempt, meter = await at(f"http://127.0.0.1:{deaf.getsockname()[1]}/", engine, monkeypatch)
    assert (attempt.passing, meter.reserved) == (True, 0)


@pytest.mark.parametrize("engine", ["compatible"], indirect=True)
@pytest.mark.parametrize("calls", [0, 1])
async def test_the_review_says_when_no_tool_was_called(engine, calls):
    engine.vendors.model = lambda r: call("list") if len(r.results) < calls else approve(r.body)
    assert ("saw only the diff" in words(await review_of(submission(), engine.settings))) == (not calls)


async def test_a_vendors_engine_without_its_key_does_not_start(monkeypatch):
    use_environment(monkeypatch, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"})
    with pytest.raises(SettingsError, match="anthropic needs ANTHROPIC_API_KEY"):
        await review_of(submission(), {"review_engines": "anthropic"})


def test_each_vendor_serves_its_own_models_unless_an_endpoint_has_its_name(monkeypatch):
    use_environment(monkeypatch, {})
    settings = GivenSettings(review_engines="Anthropic,openai,google")
    assert [settings.engines_for(m) for m in (CLAUDE, GPT, GEMINI)] == [["anthropic"], ["openai"], ["google"]]
    own = GivenSettings(review_engines="openai", review_endpoints={"openai": {"url": "http://127.0.0.1:9"}})
    assert (own.engines_for(CLAUDE), own.endpoint("openai").api) == (["openai"], "chat")


@pytest.mark.parametrize(
    ("endpoint", "model", "name"),
    [
        ({"url": "https://api.anthropic.com/v1"}, CLAUDE, "claude-opus-5-5"),
        ({"url": "https://openrouter.ai/api/v1"}, "claude-opus-5-5", "anthropic/claude-opus-5.5"),
        ({"url": "https://openrouter.ai/api/v1"}, GPT, f"openai/{GPT}"),
        ({"url": "https://openrouter.ai/api/v1"}, "x-ai/grok-4", "x-ai/grok-4"),
        ({"url": "http://localhost"}, CLAUDE, CLAUDE),
        ({"url": "http://localhost", "names": f"{CLAUDE}=Mine, a=b"}, CLAUDE, "Mine"),
    ],
)
def test_an_endpoint_is_sent_its_own_name_for_a_model(endpoint, model, name):
    assert Endpoint(**endpoint).name_for(model) == name


def test_copilot_is_sent_a_version_with_a_dot():
    names = ["claude-opus-5-5", "claude-opus-4-20250514", "gpt-4-1"]
    assert list(map(with_dots, names)) == ["claude-opus-5.5", *names[1:]]
