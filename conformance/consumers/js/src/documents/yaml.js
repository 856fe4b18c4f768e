import { EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import { InvalidDocument, messageOf } from "../errors.js";
import { outline } from "./outline.js";
import { badSyntax, TextOrNumber, Tree, tooDeep } from "./tree.js";

/** @import { Event, ScalarEvent } from "js-yaml" */

const NUMBER = /^(?:[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0o[0-7]+|0x[\da-fA-F]+)$/;
// Of those, the spellings that YAML 1.1 reads as numbers too. PyYAML quotes only these.
const ALSO_IN_1_1 = /^(?:[-+]?(?:0[0-7]*|[1-9]\d*)|0x.+|(?:[-+]?\d+\.\d*|\.\d+)(?:[eE][-+]\d+)?)$/;

/** @type {Record<string, (value: unknown, spelling: string) => boolean>} */
const FITS_TAG = {
  "!!null": (value) => value === null,
  "!!bool": (value) => typeof value === "boolean",
  "!!int": (value, spelling) => typeof value === "number" && /^(?:0x.*|[^.eE]*)$/.test(spelling),
  "!!float": (value) => typeof value === "number",
};

/** js-yaml's `load` would give no pointers and leave aliases uncounted, so this takes its events.
 * @param {string} source */
export function readYaml(source) {
  if (/[\x85\u2028\u2029] {2}/.test(source)) {
    throw badSyntax("has spaces after U+0085, U+2028 or U+2029; escape it");
  }
  // On millions of line ends, `replace` takes far more memory.
  const lines = source.split("\r\n").join("\n").split("\r").join("\n");
  const text = outline(lines.endsWith("\n") ? lines : `${lines}\n`);
  const events = parse(text);
  if (events.filter(({ type }) => type === EVENT_ID.DOCUMENT).length > 1) {
    throw new InvalidDocument("multiple-documents", "", "holds several documents");
  }
  if (
    events[0]?.type === EVENT_ID.DOCUMENT &&
    events[0].directives.some(({ kind }) => kind === "tag")
  ) {
    throw badSyntax("has a %TAG directive");
  }
  const tree = new Tree();
  const targets = resolveAliases(events, text);

  /** Add the node that starts at `index`, and return the index after it.
   * @param {number} index @returns {number} */
  function add(index) {
    const event = events[index];
    let next = index + 1;
    if (event.type === EVENT_ID.ALIAS) add(targets[index]);
    else if (event.type === EVENT_ID.SCALAR) addScalar(tree, event, text);
    else if (event.type === EVENT_ID.MAPPING || event.type === EVENT_ID.SEQUENCE) {
      const isList = event.type === EVENT_ID.SEQUENCE;
      const tag = tagOf(event, text);
      if (!["", "!", isList ? "!!seq" : "!!map"].includes(tag)) throw badTag(tree, tag);
      tree.open(isList ? [] : {});
      while (events[next].type !== EVENT_ID.POP) next = add(next);
      tree.close();
      next += 1;
    }
    return next;
  }

  if (events.length) add(1);
  return tree.root;
}

/** @param {string} text */
function parse(text) {
  try {
    return parseEvents(text, {});
  } catch (error) {
    if (messageOf(error).startsWith("nesting exceeded")) throw tooDeep();
    throw badSyntax(messageOf(error).split("\n")[0]);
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
        throw badSyntax("has an alias without a finished anchor");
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
  if (tree.wantsKey) tree.key(spelling, isBare && spelling === "<<");
  else tree.scalar(isBare ? undecided(spelling, value) : value, spelling);
}

/** In its short spelling. @param {{ tagStart: number, tagEnd: number }} event @param {string} text */
const tagOf = ({ tagStart, tagEnd }, text) =>
  tagStart < 0 ? "" : text.slice(tagStart, tagEnd).replace(/^!<tag:yaml\.org,2002:(.*)>$/, "!!$1");

/** YAML-9. @param {string} text @param {unknown} value */
function undecided(text, value) {
  if (typeof value !== "number" || Number.isNaN(value) || ALSO_IN_1_1.test(text)) return value;
  return Number.isFinite(value) ? new TextOrNumber(text, value) : text;
}

/** YAML-1. @param {string} text */
function coreValue(text) {
  if (/^(?:|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(?:true|True|TRUE|false|False|FALSE)$/.test(text)) return /^t/i.test(text);
  if (/^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/.test(text)) return Number.NaN;
  return NUMBER.test(text) ? Number(text) : text;
}

/** @param {Tree} tree @param {string} tag */
const badTag = (tree, tag) => tree.fault("tag", `cannot have the tag ${tag}`);
