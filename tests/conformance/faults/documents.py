"""Faults in DOC, YAML and LIM."""

import math
import re

import yaml

from tests.conformance.faults import breaks
from tests.conformance.reference import Reference
from tests.conformance.reference.documents import Refusal

SEED, YAML, JSON, LIMITS = (f"documents/{each}/" for each in ("seed", "yaml", "json", "limits"))


@breaks("DOC-1", "valid only if its contract", SEED + "invalid/version-zero", also="FIN-4 PUB-1")
class AcceptsVersionZero(Reference):
    def check_schema(self, document, contract):
        if not (isinstance(document, dict) and document.get("version") == 0):
            super().check_schema(document, contract)


@breaks("DOC-2", "MUST equal the length", SEED + "invalid/metadata-rule-count-too-high")
class TrustsTheCount(Reference):
    def check_count(self, document, contract):
        pass


@breaks(
    "DOC-3",
    "MUST reach the handler unchanged",
    "consumer/unknown-fields-reach-the-handler",
    also="FIN-2",
)
class DropsUnknownFields(Reference):
    def read_artifact(self, claim):
        document = super().read_artifact(claim)
        known = ("persona", "version", "rules", "metadata", "refuse")
        is_seed = self.spool.direction == "seeds"
        return {key: value for key, value in document.items() if key in known or not is_seed}


@breaks("DOC-3", "Keys are case-sensitive", SEED + "invalid/persona-in-capitals")
class IgnoresTheCaseOfKeys(Reference):
    def key(self, node):
        return super().key(node).lower()


@breaks("DOC-4", "`1.0` is an integer", SEED + "valid/version-written-as-a-float")
class WantsNoDotInAnInteger(Reference):
    def check_count(self, document, contract):
        if isinstance(document.get("version"), float):
            raise Refusal("type", ["version"])
        super().check_count(document, contract)


@breaks("DOC-4", "overflows 64 bits MUST be refused", JSON + "invalid/float-overflow")
class LetsAFloatOverflow(Reference):
    def not_finite(self, node, path):
        return 1e308 if node == math.inf else super().not_finite(node, path)


@breaks("DOC-5", "byte order mark MUST be ignored", JSON + "valid/byte-order-mark")
class KeepsTheByteOrderMark(Reference):
    def decode(self, raw):
        return super().decode(b" " + raw)[1:]


@breaks("DOC-5", "any invalid byte refused", YAML + "invalid/latin-1")
class ReplacesInvalidBytes(Reference):
    def parse(self, raw, name, contract):
        return super().parse(raw.decode(errors="replace").encode(), name, contract)


@breaks("DOC-6", "one JSON value as in RFC 8259", JSON + "invalid/single-quotes")
class ReadsJsonAsYaml(Reference):
    def is_json(self, name):
        return False


@breaks("DOC-7", "MUST be refused", JSON + "invalid/duplicate-key")
class LetsTheLastJsonKeyWin(Reference):
    def duplicate(self, node, path):
        if not isinstance(node, str):
            super().duplicate(node, path)


@breaks("DOC-8", "is an empty mapping", "documents/consumers_config/valid/only-a-comment")
class RefusesAnEmptyConfig(Reference):
    def no_document(self, contract):
        return None


@breaks(
    "DOC-9", "MUST give a code", SEED + "invalid/second-rule-lacks-category", also="DOC LIM-2 YAML"
)
class GivesNoCode(Reference):
    def answer(self, op, **request):
        reply = super().answer(op, **request)
        for problem in reply.get("problems", ()):
            del problem["code"]
        return reply


@breaks("DOC-9", "and a JSON Pointer", YAML + "invalid/duplicate-key-with-a-slash")
class DoesNotEscapeItsPointers(Reference):
    def duplicate(self, node, path):
        super().duplicate(node, "/".join(map(str, path)).split("/"))


@breaks("YAML-1", "the YAML 1.2 core schema and nothing else", YAML + "valid/yes-and-no-are-text")
class ReadsYaml11(Reference):
    def bare(self, text):
        return {"yes": True, "no": False}.get(text, super().bare(text))


class Rewrites(Reference):
    """Reads the YAML as `rewrite` leaves it."""

    def parse_yaml(self, text, contract):
        return super().parse_yaml(self.rewrite(text), contract)


@breaks("YAML-2", "MUST read the YAML", YAML + "valid/block-scalars")
class NeverFoldsText(Rewrites):
    def rewrite(self, text):
        return text.replace(" >", " |")


@breaks("YAML-2", "with LF or CRLF line ends", YAML + "valid/crlf")
class KeepsCarriageReturns(Rewrites):
    def rewrite(self, text):
        return text.replace("\r", "\ufffd")


@breaks("YAML-2", "line end MUST make no difference", YAML + "valid/no-final-newline")
class DropsAnUnendedLine(Rewrites):
    def rewrite(self, text):
        return text[: text.rfind("\n") + 1]


@breaks("YAML-2", "an unclosed quote, MUST be refused", YAML + "invalid/unclosed-quote")
class ClosesAQuote(Rewrites):
    def rewrite(self, text):
        return re.sub(r"""(?m)(: (["'])[^"'\n]*)$""", r"\1\2", text)


@breaks("YAML-2", "so must a raw control character", YAML + "invalid/raw-escape-character")
class DropsControlCharacters(Rewrites):
    def rewrite(self, text):
        return text.replace("\x1b", "")


@breaks("YAML-2", "MUST NOT give another value", YAML + "either/flow-text-starts-with-a-colon")
class MisreadsACorner(Rewrites):
    def rewrite(self, text):
        return text.replace(", :", ", ")


@breaks("YAML-3", "no anchor before it", YAML + "invalid/alias-without-anchor")
class ReadsAnUnknownAliasAsNull(Reference):
    def unknown_alias(self):
        return None


@breaks("YAML-3", "inside its own anchor, MUST be", YAML + "invalid/alias-inside-its-anchor")
class ReadsARecursiveAliasAsNull(Reference):
    def recursive_alias(self):
        return None


@breaks("YAML-4", "A bare key `<<` merges", YAML + "valid/merge-own-keys-win")
class DoesNotMerge(Reference):
    def is_merge(self, node):
        return False


@breaks("YAML-4", "then earlier sources", YAML + "valid/merge-earlier-source-wins")
class LetsTheLaterSourceWin(Reference):
    def merge(self, own, sources):
        return super().merge(own, sources[::-1])


@breaks("YAML-4", "anything else MUST be refused", YAML + "invalid/merge-of-a-scalar")
class SkipsWhatItCannotMerge(Reference):
    def merge(self, own, sources):
        return super().merge(own, [source for source in sources if isinstance(source, dict)])


@breaks("YAML-5", "A key is the text of its scalar", YAML + "valid/keys-are-text")
class RespellsKeys(Reference):
    def key(self, node):
        return str(self.bare(super().key(node)))


@breaks(
    "YAML-5", "twice in one mapping MUST be refused", YAML + "invalid/duplicate-key", also="DOC-9"
)
class LetsTheLastYamlKeyWin(Reference):
    def duplicate(self, node, path):
        if isinstance(node, str):
            super().duplicate(node, path)


@breaks("YAML-5", "a mapping or list as a key", YAML + "invalid/list-as-a-key")
class TakesAListAsAKey(Reference):
    def key(self, node):
        return "[...]" if isinstance(node, list) else super().key(node)


@breaks("YAML-6", "MUST be refused wherever", YAML + "invalid/infinity-in-an-unknown-field")
class AllowsInfinityInUnknownFields(Reference):
    def not_finite(self, node, path):
        is_yaml = not isinstance(node, float)
        return None if is_yaml and path[0] == "x" else super().not_finite(node, path)


@breaks("YAML-7", "at most one document", YAML + "invalid/two-documents")
class TakesTheFirstDocument(Reference):
    def only(self, trees):
        return trees[0]


@breaks("YAML-8", "Other tags MUST be refused", YAML + "invalid/custom-tag")
class IgnoresOtherTags(Reference):
    def tagged(self, text, tag, path):
        return text if tag.startswith("!") else super().tagged(text, tag, path)


@breaks("YAML-8", "on values that fit them", YAML + "invalid/tag-that-does-not-fit")
class IgnoresATagThatDoesNotFit(Reference):
    def tagged(self, text, tag, path):
        return self.bare(text) if tag == "int" else super().tagged(text, tag, path)


@breaks("YAML-9", "it MUST refuse the document", YAML + "either/id-1e3")
class RespellsAnId(Reference):
    def value(self, node, path):
        value = super().value(node, path)
        return str(value) if path[-1:] == ("id",) else value


@breaks("LIM-1", "MUST be refused if it has over", LIMITS + "invalid/json-one-byte-over")
class AllowsOneByteMore(Reference):
    most_bytes = 2**24 + 1


@breaks("LIM-1", "once aliases are expanded", LIMITS + "invalid/aliases-expand-to-17-mb-of-text")
class CountsOnlyTheBytes(Reference):
    most_characters = math.inf


@breaks("LIM-2", "MUST be refused", LIMITS + "invalid/json-65-deep")
class AllowsOneLevelMore(Reference):
    def on_validate(self, contract, path):
        with self.setting(most_depth=65):
            return super().on_validate(contract, path)


@breaks("LIM-2", "with aliases expanded", LIMITS + "invalid/aliases-65-deep")
class MeasuresDepthBeforeExpanding(Reference):
    def value(self, node, path):
        return super().value(node, path[-10:])


@breaks("LIM-3", "MUST be refused", LIMITS + "invalid/json-over-a-million-nodes")
class CountsNoNodes(Reference):
    most_nodes = math.inf


@breaks("LIM-3", "with aliases expanded", LIMITS + "invalid/aliases-just-over-a-million-nodes")
class CountsAnAliasAsOneNode(Reference):
    def parse(self, raw, name, contract):
        self.counted = set()
        return super().parse(raw, name, contract)

    def count(self, node):
        if isinstance(node, list | yaml.ScalarEvent):
            self.nodes -= id(node) in self.counted
            self.counted.add(id(node))
        super().count(node)
