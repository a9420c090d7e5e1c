import re
from pathlib import Path

from crossgate.config import catalog
from crossgate.config.settings import PREFIX, Settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
SHOWN_DEFAULTS = dict(re.findall(rf"^\| `({PREFIX}\w+)` \|([^|]*)\|", PAGE.read_text("utf-8"), re.MULTILINE))
DEFAULTS = {PREFIX + name.upper(): field.default for name, field in Settings.model_fields.items()}


def test_the_page_lists_every_setting():
    assert {*DEFAULTS, catalog.VARIABLE} - SHOWN_DEFAULTS.keys() == set()


def test_the_page_shows_the_real_defaults():
    plain = {name: f"`{value}`" for name, value in DEFAULTS.items() if type(value) in (int, str) and value}
    assert {name: SHOWN_DEFAULTS[name].strip() for name in plain} == plain
