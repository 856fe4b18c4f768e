"""The Python adapter with one fault put in on purpose: wrong_adapter.py FAULT."""

import json
import os
import sys
import time
from pathlib import Path

import yaml

from qortex.conformance import python_adapter as adapter
from qortex.interop import seeds
from qortex.interop.log import following, signal_log
from qortex.interop.spool import claims, consuming, names
from qortex.interop.spool import folders as spool

OPERATIONS = adapter._OPERATIONS


def after_consume(action):
    consume = OPERATIONS["consume"]
    OPERATIONS["consume"] = lambda request: (consume(request), action(request["spool"]))[0]


def accepts_all():
    OPERATIONS["validate"] = lambda _: {"value": {}}


def refuses_all():
    OPERATIONS["validate"] = lambda _: {"problems": [{"code": "syntax", "pointer": ""}]}


def drops_unknown_fields():
    def validate(request):
        return {
            "value": adapter.msgspec.to_builtins(
                adapter.load_document(request["path"], request["contract"]).document
            )
        }

    OPERATIONS["validate"] = validate


def reads_yaml_1_1():
    OPERATIONS["validate"] = lambda request: {
        "value": yaml.safe_load(Path(request["path"]).read_text())
    }


def overwrites():
    link = claims.Claim._link
    claims.Claim._link = lambda self, own, target: (
        target.unlink(missing_ok=True),
        link(self, own, target),
    )[1]


def follows_symlinks():
    consume = OPERATIONS["consume"]

    def resolve_first(request):
        for path in Path(request["spool"]["pending"]).glob("*"):
            if path.is_symlink():
                content = path.read_bytes()
                path.unlink()
                path.write_bytes(content)
        return consume(request)

    OPERATIONS["consume"] = resolve_first


def skips_the_sidecar():
    after_consume(lambda paths: [path.unlink() for path in Path(paths["failed"]).glob("*.error")])


def logs_nothing():
    signal_log.Appender.append = lambda *_: None


def loses_a_torn_line():
    signal_log.Appender._is_torn = lambda _: False


def writes_raw_unicode():
    signal_log.encode_line = lambda event: json.dumps(event, ensure_ascii=False).encode() + b"\n"


def trusts_its_offset():
    following.Cursor.is_in = lambda *_: True


def takes_files_at_once():
    consuming.seconds_to_settle = lambda _: 0.0


def writes_with_pyyaml():
    seeds.write_yaml = lambda data: yaml.dump(data).encode()


def keeps_the_persona_in_the_name():
    names._label = str


def never_recovers():
    consuming.tickets = lambda _: ()


def steals_live_claims():
    claims.Ticket.seconds_left = -1


def never_renews():
    claims.Claim.renew = lambda _: None


def handles_without_claiming():
    def consume(request):
        pending = Path(request["spool"]["pending"])
        return {"handled": [{"name": path.name, "value": {}} for path in pending.glob("*.*")]}

    OPERATIONS["consume"] = consume


def leaves_folders_open():
    os.umask(0)
    spool.make_folder = lambda path: path.mkdir(parents=True, exist_ok=True)


def crashes():
    OPERATIONS["validate"] = lambda _: sys.exit("out of cheese")


def hangs():
    OPERATIONS["validate"] = lambda _: time.sleep(60)


def chatters():
    print("starting up", flush=True)


def answers_out_of_schema():
    OPERATIONS["validate"] = lambda _: {"valid": False}


def crashes_on_invalid_documents():
    adapter.InvalidDocument = KeyError


def claims_level_one():
    OPERATIONS["hello"] = lambda _: {"name": "<b>\x1b[2J\uffff", "levels": [1]}


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    for line in sys.stdin:
        print(json.dumps(adapter.answer(json.loads(line)), default=str), flush=True)
