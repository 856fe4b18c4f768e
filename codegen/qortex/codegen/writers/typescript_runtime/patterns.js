// JavaScript's patterns backtrack, and run out of stack on a long text. So such a text goes through
// an automaton, which can read every pattern that `qortex codegen` writes.

const LONGEST_FOR_REGEXP = 65_536;
const MOST_KEPT_MOVES = 100_000;
const TOKEN = /\\x..|\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?:)?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gsu;

/** A state either takes one character, or leads on at once if its anchor holds.
 * @typedef {{ next: State[], takes?: RegExp, anchor?: string }} State */
/** A part of a pattern. It is given the state that follows it, and gives its first one.
 * @typedef {(following: State) => State} Part */

/** What Ajv needs of a RegExp. @param {string} pattern */
export function matcher(pattern) {
  const native = new RegExp(pattern, "u");
  return {
    /** @param {string} text */
    test: (text) => (text.length > LONGEST_FOR_REGEXP ? search(pattern, text) : native.test(text)),
    toString: () => pattern,
  };
}

/** As RegExp's `test`, in linear time. @param {string} pattern @param {string} text */
export function search(pattern, text) {
  /** @type {State} */
  const end = { next: [] };
  const start = alternatives([...(pattern.match(TOKEN) ?? [])].reverse())(end);
  /** @type {Map<State, number>} */
  const ids = new Map();
  /** @param {State} state */
  const idOf = (state) => ids.get(state) ?? ids.set(state, ids.size).size - 1;

  // A position is all the states that some text leads to. Each remembers its moves.
  /** @typedef {{ states: State[], before: string, moves: Map<string, Position> }} Position */
  /** @type {Map<string, Position>} */
  const positions = new Map();
  /** @type {Position} */
  let at = { states: [], before: "", moves: new Map() };
  let moves = 0;
  for (const character of text) {
    let next = at.moves.get(character);
    if (!next) {
      const reached = closure([start, ...at.states], at.before, character);
      if (reached.includes(end)) return true;
      if (++moves % MOST_KEPT_MOVES === 0) positions.clear();
      const states = reached.flatMap((state) => (state.takes?.test(character) ? state.next : []));
      const key = `${isWord(character)} ${states.map(idOf).sort()}`;
      next = positions.get(key) ?? { states, before: character, moves: new Map() };
      positions.set(key, next);
      at.moves.set(character, next);
    }
    at = next;
  }
  return closure([start, ...at.states], at.before, "").includes(end);
}

/** @param {string} character */
const isWord = (character) => /\w/.test(character);

/** The states, and all that they lead to between two characters. The text's ends are "".
 * @param {State[]} states @param {string} before @param {string} after */
function closure(states, before, after) {
  const isEdge = isWord(before) !== isWord(after);
  /** @type {Record<string, boolean>} */
  const holds = { "^": !before, $: !after, "\\b": isEdge, "\\B": !isEdge };
  const found = new Set(states);
  for (const { next, takes, anchor } of found) {
    if (!takes && (!anchor || holds[anchor])) for (const each of next) found.add(each);
  }
  return [...found];
}

/** Reads up to the end of a group. @param {string[]} tokens The next one is last. @returns {Part} */
function alternatives(tokens) {
  /** @type {Part[][]} */
  const branches = [[]];
  for (let token = tokens.pop(); token && token !== ")"; token = tokens.pop()) {
    const parts = branches[branches.length - 1];
    if (token === "|") branches.push([]);
    else if (token[0] === "(") parts.push(alternatives(tokens));
    else if ("*+?{".includes(token[0])) parts.push(repeated(parts.splice(-1)[0], token));
    else parts.push(single(token));
  }
  return (following) => ({
    next: branches.map((parts) => parts.reduceRight((state, part) => part(state), following)),
  });
}

/** @param {string} token @returns {Part} */
function single(token) {
  const isAnchor = /^(?:[$^]|\\[bB])$/.test(token);
  const condition = isAnchor ? { anchor: token } : { takes: new RegExp(token, "u") };
  return (following) => ({ ...condition, next: [following] });
}

/** @param {Part} part @param {string} token @returns {Part} */
function repeated(part, token) {
  const counts = { "*": "0,", "+": "1,", "?": "0,1" }[token[0]] ?? token.replace(/[{}?]/g, "");
  const [least, most = least] = counts.split(",");
  return (following) => {
    /** @type {State} */
    let state = { next: [following] };
    if (most === "") state.next.push(part(state));
    for (let n = Number(least); n < Number(most); n += 1)
      state = { next: [following, part(state)] };
    for (let n = 0; n < Number(least); n += 1) state = part(state);
    return state;
  };
}
