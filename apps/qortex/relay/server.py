"""Where the server is and how to sign in to it. No message here repeats what was typed."""

import ipaddress
import os
import re
import ssl
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from qortex.interop import ConfigError

_VARIABLE = "QORTEX_RELAY_"
_FILES = ("ca", "cert", "key")


class Credentials(msgspec.Struct, frozen=True, kw_only=True):
    user: str | None = None
    password: str | None = None
    token: str | None = None
    ca: str | None = None
    """A file of the certificates to trust, in place of the system's."""
    cert: str | None = None
    """A file with this machine's certificate, for a server that asks for one."""
    key: str | None = None

    def __repr__(self) -> str:
        return "Credentials(...)"


def read_credentials(file: str | os.PathLike[str] | None = None) -> Credentials:
    """The keys of a TOML file. For each that it lacks, a variable such as $QORTEX_RELAY_USER."""
    keys = Credentials.__struct_fields__
    values = {key: os.environ.get(_VARIABLE + key.upper()) or None for key in keys}
    if file is not None:
        path = Path(file).expanduser()
        try:
            stated = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except UnicodeError:
            raise ConfigError(f"{path}: this is not UTF-8; save the file as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            line = "".join(re.findall(r"\(at line ([0-9]+), column [0-9]+\)$", str(error)))
            place = f"{path}:{line}".removesuffix(":")
            raise ConfigError(f"{place}: this is not TOML; write lines like user = 'ci'") from None
        for key, value in stated.items():
            if key not in keys:
                raise ConfigError(f"{path}: a key is not one of {', '.join(keys)}")
            if not isinstance(value, str):
                raise ConfigError(f"{path}: {key}: expected text; put it in quotes")
            values[key] = str(path.parent / os.path.expanduser(value)) if key in _FILES else value
    return Credentials(**values)


class Server:
    """A NATS server, or a cluster if `url` lists its nodes with commas between them.

    The connection must use TLS, unless it is to this machine or `plaintext`. The graph's machine
    asks the cluster to keep `replicas` copies of each stream.
    """

    def __init__(
        self,
        url: str,
        credentials: Credentials | None = None,
        *,
        plaintext: bool = False,
        replicas: int | None = None,
    ) -> None:
        self.replicas = replicas
        self.credentials = given = credentials or read_credentials()
        if "@" in url:
            raise ConfigError(
                "the server's URL must not hold credentials, which other users of the machine "
                f"could see; put them in a file, or in ${_VARIABLE}USER and ${_VARIABLE}PASSWORD"
            )
        if bool(given.user) != bool(given.password):
            raise ConfigError("the credentials need both a user and a password, or neither")
        schemes, hosts, ports = zip(*(_parts(each.strip()) for each in url.split(",")), strict=True)
        self.addresses = [
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            for host, port in zip(hosts, ports, strict=True)
        ]
        self.address = ",".join(self.addresses)
        self.label = re.sub(r"[^a-z0-9.]", "_", hosts[0])[:50] + f"-{ports[0]}"
        """The first address in a form that suits a file name."""
        asks_for_tls = "tls" in schemes or given.ca or given.cert
        is_trusted = plaintext or all(map(_is_local, hosts))
        self.tls = _tls(given) if asks_for_tls or not is_trusted else None


def _parts(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url if "://" in url else f"nats://{url}")
        is_plain = not (parts.path.strip("/") or parts.query or parts.fragment)
        if parts.scheme in ("nats", "tls") and parts.hostname and is_plain:
            parts.hostname.encode("idna")
            return parts.scheme, parts.hostname, 4222 if parts.port is None else parts.port
    except ValueError:
        pass
    raise ConfigError("the server's URL must be like tls://HOST:4222 or nats://HOST:4222")


def _is_local(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _tls(given: Credentials) -> ssl.SSLContext:
    reading = "ca"
    try:
        context = ssl.create_default_context(cafile=given.ca)
        reading = "cert and key"
        if given.cert:
            # An empty password, or OpenSSL would ask for one and a service would hang.
            context.load_cert_chain(given.cert, given.key, password="")
    except ssl.SSLError:
        raise ConfigError(f"the {reading} must be in PEM form, without a passphrase") from None
    except OSError as error:
        raise ConfigError(f"cannot read the {reading}: {error.strerror}") from None
    return context
