import re
from pathlib import Path

from reprior.core.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")


def test_the_page_has_every_setting_with_its_true_default():
    rows = dict(re.findall(r"^\| `REPRIOR_(\w+)` \| (?:unset|`([^`]+)`)", PAGE, re.MULTILINE))
    assert {name.lower() for name in rows} == set(Settings.model_fields)
    documented = Settings(**{name.lower(): default for name, default in rows.items() if default})
    assert dict(documented) == {name: field.default for name, field in Settings.model_fields.items()}
