"""What the other tests of this folder rely on."""

import pytest

pytestmark = pytest.mark.clients


def test_a_client_runs_the_script_and_sees_only_loopback(client, shop):
    interfaces = "echo interfaces: $(sed -n 's/:.*//p' /proc/net/dev) end"
    calls = [client.shell("sh interfaces.sh"), client.write(shop / "a.py", "x = 1\n")]
    (shop / "interfaces.sh").write_text(interfaces)
    client.trust(shop)
    run = client.run(shop, "Look around", calls)
    assert "interfaces: lo end" in run.sent()
    assert (shop / "a.py").read_text() == "x = 1\n"
