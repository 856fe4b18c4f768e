"""The bundled contracts: each gives a verdict on a document, and its generated type."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jsonschema_rs
import msgspec

from qortex import contracts as generated
from qortex.interop.documents.formats.yaml_writer import write_yaml
from qortex.interop.documents.plain import to_plain
from qortex.interop.documents.wording import explain
from qortex.interop.errors import InvalidDocument, Location, Problem, UnknownContract
from qortex.interop.limits import MAX_PROBLEMS, MORE

Schema = dict[str, Any]

SCHEMAS = Path(generated.__file__).with_name("schemas")


class Contract(msgspec.Struct, dict=True, eq=False, rename={"type_name": "type"}):
    """One entry of the generated index. `role` is seed, emission, signal or file."""

    file: str
    type_name: str
    role: str
    counts_rules: bool

    @cached_property
    def name(self) -> str:
        return self.file.removesuffix(".schema.json").removesuffix(".v1")

    @cached_property
    def schema(self) -> Schema:
        return self.read_schema()

    def read_schema(self) -> Schema:
        """A copy of the schema that the caller may change."""
        return msgspec.json.decode(self.render(), type=dict)

    def render(self, form: str = "json") -> bytes:
        """The schema as the text of a `json` or a `yaml` file."""
        return write_yaml(self.schema) if form == "yaml" else (SCHEMAS / self.file).read_bytes()

    def export(self, folder: Path, form: str = "json") -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = (folder / self.file).with_suffix(f".{form}")
        path.write_bytes(self.render(form))
        return path

    def typed(self, data: Any) -> Any:
        """A valid document as its generated type."""
        # Lax, because JSON Schema counts 1.0 as an integer.
        return msgspec.convert(data, getattr(generated, self.type_name), strict=False)

    def accepts(self, data: Any) -> bool:
        try:
            is_valid = self._whole.is_valid(data)
        except ValueError:  # The data holds an object that JSON cannot.
            return False
        return is_valid and not (self.counts_rules and _miscount(data))

    def problems(self, data: Any) -> list[Problem]:
        """Every problem of any Python object, or none if it is a valid document."""
        if self.accepts(data):
            return []
        try:
            return self.explain(*to_plain(data, convert=False))
        except InvalidDocument as error:
            return error.problems

    def checked(self, value: Any) -> dict[str, Any]:
        """`value` as plain data that is fit to write. Raises `InvalidDocument`."""
        data, problems = to_plain(value, convert=True)
        if problems or not self.accepts(data):
            raise InvalidDocument(self.explain(data, problems))
        return dict(data)

    def explain(self, data: Any, known: list[Problem]) -> list[Problem]:
        """`known` and the problems of plain data: one for each place, and no more than the cap."""
        found = chain(known, self._search(self.schema, data, ()), self._count_problems(data))
        places: set[Location] = set()
        problems: list[Problem] = []
        for problem in found:
            if problem.location not in places:
                if len(problems) == MAX_PROBLEMS:
                    return [*problems, MORE]
                places.add(problem.location)
                problems.append(problem)
        return problems

    def resolve(self, node: Schema) -> Schema:
        while "$ref" in node:
            node = self.schema["definitions"][node["$ref"].rpartition("/")[2]]
        return node

    def member(self, node: Schema, step: str | int) -> Schema:
        """The schema of an item or field of `node`: empty where the contract has none."""
        child = node.get("items") if isinstance(step, int) else node.get("properties", {}).get(step)
        return self.resolve(child) if isinstance(child, dict) else {}

    def _search(self, node: Schema, value: Any, location: Location) -> Iterator[Problem]:
        # Asked about the whole document, the library would build every error before the first
        # is seen, and a hostile document has millions. So it is asked about one level at a time.
        whole, level = self._validators(node)
        if whole.is_valid(value):
            return
        for error in sorted(level.iter_errors(value), key=_precedence):
            yield from islice(explain(error, node, location), MAX_PROBLEMS + 1)
        steps = value if type(value) is dict else range(len(value)) if type(value) is list else ()
        for step in steps:
            if child := self.member(node, step):
                yield from self._search(child, value[step], (*location, step))

    def _count_problems(self, data: Any) -> Iterator[Problem]:
        if self.counts_rules and (counts := _miscount(data)):
            message = "says {} but the number of rules is {}".format(*counts)
            yield Problem("rule-count", message, ("metadata", "rule_count"))

    def _validators(self, node: Schema) -> tuple[jsonschema_rs.Validator, jsonschema_rs.Validator]:
        """One validator for all of `node`, and one that leaves its items and fields alone."""
        if id(node) not in self._compiled:
            level = {key: value for key, value in node.items() if key != "items"}
            level["properties"] = dict.fromkeys(node.get("properties", ()), True)
            self._compiled[id(node)] = self._compile(node), self._compile(level)
        return self._compiled[id(node)]

    @cached_property
    def _compiled(self) -> dict[int, tuple[jsonschema_rs.Validator, jsonschema_rs.Validator]]:
        return {}

    @cached_property
    def _whole(self) -> jsonschema_rs.Validator:
        return self._compile(self.schema)

    def _compile(self, node: Schema) -> jsonschema_rs.Validator:
        return jsonschema_rs.Draft7Validator(
            node | {"definitions": self.schema.get("definitions", {})},
            pattern_options=jsonschema_rs.RegexOptions(),
            offline=True,
        )


@cache
def all_contracts() -> dict[str, Contract]:
    return msgspec.json.decode((SCHEMAS / "index.json").read_bytes(), type=dict[str, Contract])


def get_contract(name: str, role: str | None = None) -> Contract:
    """The contract called `name`, such as `seed`, which must have `role` if one is given."""
    contract = all_contracts().get(name)
    if contract is None or role not in (None, contract.role):
        known = ", ".join(key for key, each in all_contracts().items() if role in (None, each.role))
        raise UnknownContract(f"no {role or 'contract'} is called {name!r}; choose from {known}")
    return contract


def _miscount(data: Any) -> tuple[float, int] | None:
    match data:
        case {"rules": list() | tuple() as rules, "metadata": {"rule_count": int() | float() as n}}:
            return (n, len(rules)) if n != len(rules) else None
    return None


def _precedence(error: jsonschema_rs.ValidationError) -> int:
    """A wrong type explains every other error of the same value, and `not` explains none."""
    return {"type": 0, "not": 2}.get(str(error.schema_path[-1]), 1)
