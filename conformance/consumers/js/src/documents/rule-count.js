import { InvalidDocument } from "../../contracts/runtime/errors.js";

/** The fault of a document whose `metadata.rule_count` is not the number of its rules (DOC-2).
 * @param {any} document */
export function miscount(document) {
  const [stated, rules] = [document.metadata?.rule_count, document.rules];
  if (typeof stated !== "number" || !rules || stated === rules.length) return undefined;
  const detail = `says ${stated}, but the number of rules is ${rules.length}`;
  return new InvalidDocument("rule-count", "/metadata/rule_count", detail);
}
