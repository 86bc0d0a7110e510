// Following a player from game to game, in which seats rotate.
//
// "2:ada" is the second seat of that name, and "0:ada" is all of them. A bare number is a seat.

/** @import { Entry } from "./types.js" */
import { shortName } from "./names.js";

/**
 * @param {string} one
 * @param {string} other
 */
export function sameName(one, other) {
  // An address cannot hold half of a surrogate pair.
  const plain = (/** @type {string} */ name) =>
    name
      .replace(/\p{Cs}/gu, "\ufffd")
      .normalize("NFKC")
      .toLowerCase();
  return plain(one) === plain(other);
}

/**
 * @param {string} player
 * @param {Entry} entry
 */
export function seatsOf(player, { players }) {
  const seats = [...players.keys()];
  const [, nth, name] = /^(\d):(.*)$/s.exec(player) ?? [];
  if (!nth) return seats.filter((seat) => String(seat) === player);
  const named = seats.filter((seat) => sameName(players[seat], name));
  return nth === "0" || named.length < 2 ? named : [named[Math.min(Number(nth), named.length) - 1]];
}

/**
 * Each seat's player, and what a menu calls it.
 * @param {Entry} entry
 * @returns {[string, string][]}
 */
export function playerOptions({ players, named }) {
  return players.map((name, seat) => {
    const nth = players.slice(0, seat + 1).filter((other) => sameName(other, name)).length;
    return [
      `${nth}:${name}`,
      named ? `${shortName(name, players)} (clan ${seat})` : `Clan ${seat}`,
    ];
  });
}
