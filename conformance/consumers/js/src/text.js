// The flags of England, Scotland and Wales are the only standard emoji made of tag characters.
const FLAGS = ["gbeng", "gbsct", "gbwls"].map((region) =>
  String.fromCodePoint(0x1f3f4, ...Array.from(`${region}\x7f`, (c) => 0xe0000 + c.charCodeAt(0))),
);
const HIDDEN = String.raw`(?![\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]`;
const FLAG_OR_HIDDEN = new RegExp(`(${FLAGS.join("|")})|${HIDDEN}`, "gu");

/** Remove control, bidirectional-override and invisible tag characters from a rule's text. Tabs,
 * line breaks, and the joiners and marks that scripts and emoji need are kept. This does nothing
 * against a harmful instruction in plain words.
 * @param {string} text */
export const sanitize = (text) =>
  text.replace(/\r\n?|[\v\f\x85]/g, "\n").replace(FLAG_OR_HIDDEN, "$1");
