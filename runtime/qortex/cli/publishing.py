"""`publish`."""

import sys

import click

from qortex.cli.directions import Direction, contract_names, show_paths
from qortex.cli.framework import json_option
from qortex.cli.output import progress, warn
from qortex.interop import InvalidDocument, load_document, parse_document
from qortex.interop import spool as delivery
from qortex.interop.documents import all_contracts, read_limited
from qortex.interop.spool import Draft, Spool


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
        known = [name for name, each in all_contracts().items() if each.role == spool.noun]
        contracts = contract_names(spool, [contract]) if contract else known
        drafts = _drafts(spool, files, contracts, label)
        with progress("publishing", len(drafts)) as advance:
            show_paths(delivery.publish(spool, drafts), advance, as_json)

    return publish


def _drafts(spool: Spool, files: tuple[str, ...], contracts: list[str], label: str) -> list[Draft]:
    drafts = []
    with progress("validating", len(files)) as advance:
        for file in files:
            source = "<stdin>" if file == "-" else file
            try:
                if file == "-":
                    raw = read_limited(sys.stdin.buffer)
                    document = parse_document(raw, source, *contracts, proofread=True)
                else:
                    document = load_document(file, *contracts, proofread=True)
                for warning in document.warnings:
                    warn(warning.describe(source))
                drafts.append(spool.redraft(document, label))
            except InvalidDocument as error:
                warn(str(InvalidDocument(error.problems, source)))
            advance()
    if len(drafts) < len(files):
        warn("nothing was published")
        sys.exit(1)
    return drafts
