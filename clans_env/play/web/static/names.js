// Cutting long names so that they still differ, as a run's checkpoints do in only a few places.

import { html } from "./dom.js";

const WORD = /[\p{L}\p{M}]+|0+(?=\d)|\d+|./gsu;
const MENU_ROOM = 16; // characters

/**
 * A name in parts. The first, and every second one after it, is not needed to tell it from `others`.
 * @param {string} name
 * @param {string[]} others
 */
function nameParts(name, others) {
  const words = name.match(WORD) ?? [];
  const forks = others.map((other) => {
    const theirs = other.match(WORD) ?? [];
    return words.findIndex((word, at) => word !== theirs[at]);
  });
  const [last, parts] = [Math.max(...forks), [""]];
  for (const [at, word] of words.entries()) {
    const needed = at >= last || forks.includes(at);
    if (needed === (parts.length % 2 === 1)) parts.push("");
    parts[parts.length - 1] += word;
  }
  return parts;
}

/**
 * A name on one line. Where room is short, what it shares with `others` is cut first.
 * @param {string} name
 * @param {string[]} others
 * @param {string} [kind] Its class.
 */
export function nameTag(name, others, kind = "") {
  const parts = nameParts(name, others).map(
    (part, at) => part && html("span", at % 2 ? "" : "shared", part),
  );
  return html("bdi", { class: `cut ${kind}`, title: name }, parts);
}

/**
 * The same for a menu, which holds only text.
 * @param {string} name
 * @param {string[]} others
 */
export function shortName(name, others) {
  if (name.length <= MENU_ROOM) return name;
  return nameParts(name, others)
    .map((part, at) => (at % 2 || part.length < 7 ? part : "…"))
    .join("");
}
