import { createRequire } from "node:module";
import { InvalidDocument, onLine } from "../../contracts/runtime/errors.js";
import { reachable, revise, typesOf } from "../../contracts/runtime/nodes.js";
import {
  badSyntax,
  isMapping,
  lineAt,
  numberOf,
  put,
  tooDeep,
} from "../../contracts/runtime/tree.js";
import { byTags, membersFor, membersOf, unionsOf } from "../../contracts/runtime/unions.js";
import { messageOf } from "../errors.js";
import { outline } from "./outline.js";

/** @import { Event, ScalarEvent } from "js-yaml" */
/** @import { Node } from "../../contracts/runtime/nodes.js" */
/** @import { Tree } from "../../contracts/runtime/tree.js" */

/** Its CommonJS build parses four times as fast on Node 20, where the other's object spread gives each
 * call's state a shape of its own. @type {typeof import("js-yaml")} */
const { EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } = createRequire(import.meta.url)(
  "js-yaml",
);

const NUMBER = /^(?:[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0o[0-7]+|0x[\da-fA-F]+)$/;
// Of those, the spellings that YAML 1.1 reads as numbers too. PyYAML quotes only these.
const ALSO_IN_1_1 = /^(?:[-+]?(?:0[0-7]*|[1-9]\d*)|0x.+|(?:[-+]?\d+\.\d*|\.\d+)(?:[eE][-+]\d+)?)$/;

/** @type {Record<string, (value: unknown, spelling: string) => boolean>} */
const FITS_TAG = {
  "!!null": (value) => value === null,
  "!!bool": (value) => typeof value === "boolean",
  "!!int": (_, spelling) => NUMBER.test(spelling) && /^(?:0x.*|[^.eE]*)$/.test(spelling),
  "!!float": (value) => typeof value === "number" || typeof value === "bigint",
};

// Where a mapping holds the value of its `<<` until it is finished.
const MERGED = Symbol("merged");

/** A bare scalar such as `1e3`, which is text if PyYAML wrote it (YAML-9). */
class TextOrNumber {
  /** @param {string} text @param {number | bigint} number */
  constructor(text, number) {
    this.text = text;
    this.number = number;
  }
}

/** Decide each `TextOrNumber` by what the contract allows in its place (YAML-9).
 * @param {unknown} document @param {Node} node */
export const settleTexts = (document, node) =>
  revise(document, [node], {
    isUndecided: (value) => value instanceof TextOrNumber,
    facetsOf,
    decide: (value, nodes) =>
      facetsOf(nodes, value).some((facet) => typesOf(facet)?.includes("string"))
        ? value.text
        : value.number,
  });

/** Every node that may apply to a value along with these. @param {Node[]} nodes @param {unknown} value */
const facetsOf = (nodes, value) =>
  reachable(nodes, (node) => {
    const union = unionsOf(node).flat();
    const fits = value instanceof TextOrNumber ? membersOf(union) : membersFor(union, value);
    const members = isMapping(value) ? byTags(fits, value).left : fits;
    return [...members, ...(node.allOf ?? []), node.then, node.else];
  });

/** js-yaml's `load` would give no pointers and leave aliases uncounted, so this takes its events.
 * @param {string} source @param {Tree} tree */
export function readYaml(source, tree) {
  const unclear = source.search(/[\x85\u2028\u2029] {2}/);
  if (unclear >= 0) {
    throw badSyntax(
      "has spaces after U+0085, U+2028 or U+2029; escape it",
      lineAt(source, unclear),
    );
  }
  // On millions of line ends, `replace` takes far more memory.
  const lines = source.includes("\r")
    ? source.split("\r\n").join("\n").split("\r").join("\n")
    : source;
  const text = outline(lines.endsWith("\n") ? lines : `${lines}\n`);
  tree.text = text;
  const events = parse(text);
  const second = events.findIndex(({ type }, index) => index > 0 && type === EVENT_ID.DOCUMENT);
  if (second > 0) {
    tree.at = startOf(events[second + 1]) ?? text.length - 1;
    throw new InvalidDocument("multiple-documents", "", "holds several documents");
  }
  if (
    events[0]?.type === EVENT_ID.DOCUMENT &&
    events[0].directives.some(({ kind }) => kind === "tag")
  ) {
    throw badSyntax("has a %TAG directive");
  }
  const targets = events.some(({ type }) => type === EVENT_ID.ALIAS)
    ? resolveAliases(events, text)
    : {};

  /** Add the node that starts at `index`, and return the index after it.
   * @param {number} index @returns {number} */
  function add(index) {
    const event = events[index];
    let next = index + 1;
    tree.at = startOf(event) ?? tree.at;
    if (event.type === EVENT_ID.ALIAS) add(targets[index]);
    else if (event.type === EVENT_ID.SCALAR) addScalar(tree, event, text);
    else if (event.type === EVENT_ID.MAPPING || event.type === EVENT_ID.SEQUENCE) {
      const isList = event.type === EVENT_ID.SEQUENCE;
      const tag = tagOf(event, text);
      if (!["", "!", isList ? "!!seq" : "!!map"].includes(tag)) throw badTag(tree, tag);
      tree.open(isList ? [] : {});
      while (events[next].type !== EVENT_ID.POP) next = add(next);
      merge(tree.close());
      next += 1;
    }
    return next;
  }

  if (events.length) add(1);
}

/** Give a finished mapping the fields that its `<<` names. @param {any} mapping */
function merge(mapping) {
  if (!Object.hasOwn(mapping, MERGED)) return;
  const sources = [mapping[MERGED]].flat();
  delete mapping[MERGED];
  for (const source of sources) {
    if (!isMapping(source)) throw badSyntax("merges a non-mapping");
    for (const key of Object.keys(source)) {
      if (!Object.hasOwn(mapping, key)) put(mapping, key, source[key]);
    }
  }
}

/** An empty value has no place of its own. @param {Event} event */
function startOf(event) {
  const start =
    event.type === EVENT_ID.SCALAR ? event.valueStart : "start" in event ? event.start : -1;
  return start < 0 ? undefined : start;
}

/** @param {string} text */
function parse(text) {
  try {
    return parseEvents(text, {});
  } catch (error) {
    const { reason = messageOf(error), mark } = Object(error);
    const fault = reason.startsWith("nesting exceeded") ? tooDeep() : badSyntax(reason);
    throw onLine(fault, mark && mark.line + 1);
  }
}

/** By the index of each alias, the index of the finished node that it names (YAML-3).
 * @param {Event[]} events @param {string} text */
function resolveAliases(events, text) {
  /** @type {Record<number, number>} */
  const targets = {};
  const anchors = new Map();
  /** @type {number[]} */
  const open = [];
  for (const [index, event] of events.entries()) {
    const name = "anchorStart" in event ? text.slice(event.anchorStart, event.anchorEnd) : "";
    if (event.type === EVENT_ID.POP) open.pop();
    else if (event.type === EVENT_ID.ALIAS) {
      targets[index] = anchors.get(name);
      if (!anchors.has(name) || open.includes(targets[index])) {
        throw badSyntax("has an alias without a finished anchor", lineAt(text, event.anchorStart));
      }
    } else {
      if (name) anchors.set(name, index);
      if (event.type !== EVENT_ID.SCALAR) open.push(index);
    }
  }
  return targets;
}

/** @param {Tree} tree @param {ScalarEvent} event @param {string} text */
function addScalar(tree, event, text) {
  const spelling = getScalarValue(text, event);
  const tag = tagOf(event, text);
  const isBare = !tag && event.style === SCALAR_STYLE.PLAIN;
  const isText = tag ? tag === "!" || tag === "!!str" : !isBare;
  const value = isText ? spelling : coreValue(spelling);
  if (tag && !isText && !FITS_TAG[tag]?.(value, spelling)) throw badTag(tree, tag);
  if (tree.wantsKey) tree.key(spelling, isBare && spelling === "<<" ? MERGED : spelling);
  else tree.scalar(isBare ? undecided(spelling, value) : value, spelling);
}

/** In its short spelling. @param {{ tagStart: number, tagEnd: number }} event @param {string} text */
const tagOf = ({ tagStart, tagEnd }, text) =>
  tagStart < 0 ? "" : text.slice(tagStart, tagEnd).replace(/^!<tag:yaml\.org,2002:(.*)>$/, "!!$1");

/** YAML-9. @param {string} text @param {unknown} value */
function undecided(text, value) {
  if (typeof value !== "number" && typeof value !== "bigint") return value;
  if (Number.isNaN(value) || ALSO_IN_1_1.test(text)) return value;
  return Number.isFinite(Number(value)) ? new TextOrNumber(text, value) : text;
}

/** YAML-1. @param {string} text */
function coreValue(text) {
  if (text.length > 5 && text > ":") return text;
  if (/^(?:|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(?:true|True|TRUE|false|False|FALSE)$/.test(text)) return /^t/i.test(text);
  if (/^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/.test(text)) return Number.NaN;
  return NUMBER.test(text) ? numberOf(text) : text;
}

/** @param {Tree} tree @param {string} tag */
const badTag = (tree, tag) => tree.fault("tag", `cannot have the tag ${tag}`);
