import { dump, EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import { InvalidDocument, messageOf } from "./errors.js";
import { Tree, tooDeep } from "./tree.js";

/** @import { Event, ScalarEvent } from "js-yaml" */

const NUMBER = /^(?:[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0o[0-7]+|0x[\da-fA-F]+)$/;

/** @type {Record<string, (value: unknown) => boolean>} */
const FITS_TAG = {
  "!!null": (value) => value === null,
  "!!bool": (value) => typeof value === "boolean",
  "!!int": Number.isInteger,
  "!!float": (value) => typeof value === "number",
};

/** js-yaml's `load` would give no pointers and leave aliases uncounted, so this takes its events.
 * @param {string} source */
export function readYaml(source) {
  const text = source.endsWith("\n") ? source : `${source}\n`;
  const events = parse(text);
  if (events.filter(({ type }) => type === EVENT_ID.DOCUMENT).length > 1) {
    throw new InvalidDocument("multiple-documents", "", "holds several documents");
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
      const tag = text.slice(event.tagStart, event.tagEnd);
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

/** js-yaml's default schema quotes what YAML 1.1 or 1.2 would misread (YAML-10).
 * @param {unknown} document */
export const writeYaml = (document) => dump(document, { noRefs: true, lineWidth: -1 });

/** @param {string} text */
function parse(text) {
  try {
    return parseEvents(text, {});
  } catch (error) {
    if (messageOf(error).startsWith("nesting exceeded")) throw tooDeep();
    throw new InvalidDocument("syntax", "", messageOf(error).split("\n")[0]);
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
        throw new InvalidDocument("syntax", "", "has an alias without a finished anchor");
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
  const tag = text.slice(event.tagStart, event.tagEnd);
  const isBare = !tag && event.style === SCALAR_STYLE.PLAIN;
  const isText = tag ? tag === "!" || tag === "!!str" : !isBare;
  const value = isText ? spelling : coreValue(spelling);
  if (tag && !isText && !FITS_TAG[tag]?.(value)) throw badTag(tree, tag);
  if (tree.wantsKey) tree.key(spelling, isBare && spelling === "<<");
  else tree.scalar(value);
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
