// Cutting long names so that they still differ, as a run's checkpoints do in only a few places.

import { classes, html } from "./dom.js";

const WORD = /[\p{L}\p{M}]{1,10}|0+(?=\d)|\d{1,10}|./gsu;
// In characters.
const LONGEST_WHOLE = 16;
const SHORTEST_CUT = 6;

/** @type {Map<string, string[]>} A long list compares each name with every other. */
const wordsByName = new Map();

/** @param {string} name */
function wordsOf(name) {
  if (!wordsByName.has(name)) wordsByName.set(name, name.match(WORD) ?? []);
  return wordsByName.get(name) ?? [];
}

/**
 * A name in parts. Every second one, from the second, is not needed to tell it from `others`.
 * @param {string} name
 * @param {string[]} others
 */
function nameParts(name, others) {
  const words = wordsOf(name);
  const forks = others.map(wordsOf).map((its) => words.findIndex((word, at) => word !== its[at]));
  const parts = [""];
  let from = 0;
  for (const at of [...new Set(forks)].filter((at) => at >= 0).sort((one, two) => one - two)) {
    const shared = words.slice(from, at).join("");
    if (shared.length < SHORTEST_CUT) parts[parts.length - 1] += shared + words[at];
    else parts.push(shared, words[at]);
    from = at + 1;
  }
  parts[parts.length - 1] += words.slice(from).join("");
  return parts;
}

/**
 * A name on one line. Where room is short, what it shares with `others` is cut first.
 * @param {string} name
 * @param {string[]} others
 * @param {string} [kind] Its class.
 */
export function nameTag(name, others, kind) {
  const parts = nameParts(name, others).map(
    (part, at) => part && html("span", at % 2 ? "shared" : "", part),
  );
  return html("bdi", { class: classes("cut", kind), title: name }, parts);
}

/**
 * The same as plain text, for a menu or a sentence.
 * @param {string} name
 * @param {string[]} others
 */
export function shortName(name, others) {
  if (name.length <= LONGEST_WHOLE) return name;
  return nameParts(name, others)
    .map((part, at) => (at % 2 ? "…" : part.replace(/^(.{10}).{4,}(.{12})$/su, "$1…$2")))
    .join("");
}
