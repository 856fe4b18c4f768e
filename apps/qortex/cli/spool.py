"""`publish`, `retry` and `prune`, and the table of all verbs that the two directions share."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from qortex import interop
from qortex.cli.consume import consume_command
from qortex.cli.directions import (
    EMISSIONS,
    SEEDS,
    Direction,
    named_contracts,
    show_paths,
    subscriber_option,
)
from qortex.cli.framework import json_option
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.cli.status import pending_command, status_command, subscribers_command
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Contract,
    Document,
    InvalidDocument,
    all_contracts,
    get_contract,
    load_document,
    parse_document,
    publish_documents,
)

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def publish_command(direction: Direction) -> click.Command:
    @direction.command(
        f"Validate {direction.noun} files and put them in pending/.\n\n"
        "If any is invalid, none is published. The file - stands for standard input.",
        f"publish {direction.example_file}",
    )
    @click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True))
    @click.option(
        "-t",
        "--type",
        "contract",
        metavar="CONTRACT",
        help=f"Hold the files to this contract, such as {direction.example_type}. By default each "
        "file's name and content choose one.",
    )
    @click.option(
        f"--{direction.label}",
        "label",
        help=f"Publish under this {direction.label}, in place of the file's own.",
    )
    @json_option
    def publish(files: tuple[str, ...], contract: str | None, label: str, as_json: bool) -> None:
        spool = direction.spool()
        known = [each for each in all_contracts().values() if each.role == spool.noun]
        contracts = named_contracts(spool, [contract]) if contract else known
        documents = _read(files, contracts)
        documents = [each for document in documents for each in _with_abridged(document)]
        with progress("publishing", len(documents)) as advance:
            show_paths(publish_documents(spool, documents, label), advance, as_json)

    return publish


def _with_abridged(document: Document[Any]) -> list[Document[Any]]:
    """A seed with `project_rules` goes as JSON, after one without them for the real buildlog."""
    if not (document.contract is get_contract("seed") and document.data.get("project_rules")):
        return [document]
    from qortex.graph.projection import abridged

    return [Document(document.name, document.contract, abridged(document.data)), document]


def _read(files: tuple[str, ...], contracts: list[Contract]) -> list[Document[Any]]:
    documents = []
    with progress("validating", len(files)) as advance:
        for file in files:
            source = "<stdin>" if file == "-" else file
            try:
                if file == "-":
                    raw = sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1)
                    document = parse_document(raw, source, *contracts, proofread=True)
                else:
                    document = load_document(file, *contracts, proofread=True)
                for warning in document.warnings:
                    warn(warning.describe(source))
                documents.append(document)
            except InvalidDocument as error:
                warn(str(InvalidDocument(error.problems, source)))
            advance()
    if len(documents) < len(files):
        warn("nothing was published")
        sys.exit(1)
    return documents


def retry_command(direction: Direction) -> click.Command:
    noun = direction.noun

    @direction.command(
        f"Move failed {noun}s back to pending/.\n\n"
        f"Without names it moves all of them. A {noun} that you name is also replayed from "
        "processed/.",
        "retry",
        f"retry --subscriber dashboard {direction.example_file}",
    )
    @click.argument("names", nargs=-1, type=click.Path(path_type=Path))
    @subscriber_option(f"Move this subscriber's {noun}s, and nobody else's.")
    @json_option
    def retry(names: tuple[Path, ...], subscriber: str | None, as_json: bool) -> None:
        spool = direction.spool()
        own = spool if subscriber is None else spool.existing_subscriber(subscriber)
        with progress("retrying") as advance:
            show_paths(interop.retry(own, [each.name for each in names]), advance, as_json)

    return retry


def prune_command(direction: Direction) -> click.Command:
    noun = direction.noun

    @direction.command(
        f"Remove the old {noun}s that no consumer or subscriber needs.\n\n"
        f"It never removes a failed {noun}, nor one that nobody has processed.",
        "prune --older-than 30d",
    )
    @click.option(
        "--older-than",
        "seconds",
        required=True,
        type=_seconds,
        metavar="AGE",
        help="Remove only what was written longer ago than this. AGE is a number followed by s, "
        "m, h, d or w, for seconds, minutes, hours, days or weeks.",
    )
    @click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
    @click.option(
        "--no-consumers",
        is_flag=True,
        help="Stop keeping files for consumers of pending/, since only subscribers are left.",
    )
    @json_option
    def prune(seconds: float, dry_run: bool, no_consumers: bool, as_json: bool) -> None:
        spool = direction.spool()
        pruned = interop.prune(spool, seconds, dry_run=dry_run, no_consumers=no_consumers)
        if as_json:
            say_json({"removed": pruned.removed, "kept_for": dict(pruned.kept_for)})
            return
        say(f"{'would remove' if dry_run else 'removed'} {count(len(pruned.removed), noun)}")
        subscribers = spool.subscribers()
        for name, number in pruned.kept_for.items():
            if name in subscribers:
                say(f"kept {number:,} that the subscriber {name} has yet to get")
            else:
                say(f"kept {number:,} for the consumers of pending/; see --no-consumers")

    return prune


def _seconds(text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhdw])", text)):
        raise click.BadParameter(f"{text!r} is not an age; write it like 30d, 12h or 90m")
    return float(found[1]) * _UNITS[found[2]]


def _commands(direction: Direction) -> dict[str, click.Command]:
    verbs = (
        status_command,
        pending_command,
        publish_command,
        consume_command,
        retry_command,
        subscribers_command,
        prune_command,
    )
    commands = (verb(direction) for verb in verbs)
    return {str(command.name): command for command in commands}


SEED_COMMANDS = _commands(SEEDS)
EMISSION_COMMANDS = _commands(EMISSIONS)
