"""A NATS server on loopback with the configuration that the docs give, and machines around it."""

import asyncio
import json
import os
import re
import subprocess
from contextlib import contextmanager
from unittest import mock

import nats

from qortex import interop, relay
from tests.support import CHECKOUT, QORTEX, Emissions, Seeds, until

PASSWORDS = {"graph": "secret-of-the-graph", "member": "secret-of-a-member"}


def make_certificate(folder):
    """A certificate for 127.0.0.1 that is its own authority."""
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    )
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem"
    subprocess.run(
        ["openssl", *request.split(), *files.split()], cwd=folder, capture_output=True, check=True
    )


class NatsServer:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, -1, None
        page = (CHECKOUT / "docs/teams.md").read_text()
        [self.config] = re.findall(r"^# nats-server -c nats.conf\n(.*?)^```", page, re.M | re.S)
        folder.mkdir()
        make_certificate(folder)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"nats://127.0.0.1:{self.port}"

    def start(self):
        (self.folder / "nats.conf").write_text(self.config)
        options = ["--addr", "127.0.0.1", "--port", str(self.port), "--ports_file_dir", "."]
        passwords = {f"{user.upper()}_PASSWORD": text for user, text in PASSWORDS.items()}
        self.process = subprocess.Popen(
            ["nats-server", "-c", "nats.conf", "--log", "server.log", *options],
            cwd=self.folder,
            env=os.environ | passwords,
        )
        ports = self.folder / f"nats-server_{self.process.pid}.ports"
        until(lambda: self.process.poll() is not None or (ports.exists() and ports.read_text()))
        [url] = json.loads(ports.read_text())["nats"]
        self.port = int(url.rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, old="", new=""):
        """Kill the server and start it again, with one edit of its configuration."""
        assert old in self.config
        self.kill()
        self.config = self.config.replace(old, new) if old else self.config
        self.start()

    def as_user(self, user, /, **changes):
        keys = {"user": user, "password": PASSWORDS[user], "ca": str(self.folder / "server.pem")}
        return relay.Server(self.url, relay.Credentials(**keys | changes))

    async def connect(self, user, **options):
        return await nats.connect(
            self.url,
            user=user,
            password=PASSWORDS[user],
            tls=self.as_user(user).tls,
            inbox_prefix=f"_INBOX.{user}",
            allow_reconnect=False,
            **options,
        )

    def ask(self, question, user="graph"):
        """The result of `question(jetstream)`, through nats-py alone."""

        async def main():
            async with await self.connect(user) as client:
                return await question(client.jetstream(timeout=30))

        return asyncio.run(main())


class Machine:
    """A root folder of its own, which signs in to the server as the graph or as a member."""

    def __init__(self, root, server, user):
        self.root, self.server, self.user = root, server, user
        root.mkdir()
        keys = (
            f"user = '{user}'\npassword = '{PASSWORDS[user]}'\nca = '{server.folder}/server.pem'\n"
        )
        (root / "relay.toml").write_text(keys)
        self.seeds, self.emissions = Seeds(), Emissions()
        with self.as_root():
            self.seeds.config = self.emissions.config = interop.InteropConfig()

    @contextmanager
    def as_root(self):
        with mock.patch.dict(os.environ, QORTEX_ROOT=str(self.root)):
            yield

    def send(self, kind, **options):
        return relay.send(getattr(self, kind).spool, self.server.as_user(self.user), **options)

    def receive(self, kind, **options):
        return relay.receive(getattr(self, kind).spool, self.server.as_user(self.user), **options)

    def arguments(self, *words):
        options = ["--server", self.server.url, "--credentials", self.root / "relay.toml"]
        return [*map(str, ["--root", self.root, "relay", *words, *options])]

    def watch(self, verb, kind, *options):
        with open(self.root / "messages.txt", "a") as messages:
            return subprocess.Popen(
                [*QORTEX, *self.arguments(verb, kind, "--watch", *options)], stderr=messages
            )

    @property
    def messages(self):
        return (self.root / "messages.txt").read_text()
