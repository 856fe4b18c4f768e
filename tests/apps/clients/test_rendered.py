"""Rendered rules, in the requests that the real clients send."""

import pytest

from qortex import agents
from tests.apps.agents.support import store, write

pytestmark = pytest.mark.clients

LAYOUTS = {
    "only AGENTS.md": {},
    "an override and imports": {
        "AGENTS.override.md": "Mine\n",
        "CLAUDE.md": "@AGENTS.md\n",
        "GEMINI.md": "@./AGENTS.md\n",
    },
    "a file for each": {"CLAUDE.md": "Mine\n", "GEMINI.md": "Mine\n"},
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_each_rule_reaches_each_client_once(client, shop, files):
    for name, text in {"AGENTS.md": "- Name the unit\n", **files}.items():
        write(shop / name, text)
    store("Name the unit", "Store before you acknowledge")
    agents.render_rules(["agents", "claude", "gemini"], folder=shop)
    client.trust(shop)
    sent = client.run(shop, "Mend the queue").sent()
    assert (sent.count("Name the unit"), sent.count("Store before you acknowledge")) == (1, 1)
