// The viewer in a file, with its games inside.

/** @import { RecordedGame, Review, Shelf } from "./types.js" */
import { pageData } from "./dom.js";
import { showViewer } from "./viewer.js";

/**
 * @type {{
 *   shelf: Shelf, games: Record<number, RecordedGame>, reviews: Record<number, Review>[],
 *   start: {viewpoint: string, atEnd: boolean}
 * }}
 */
const { shelf, games, reviews, start } = await pageData();

showViewer(
  {
    shelf,
    game: async (number) => games[number],
    review: async (number, policy) => reviews[shelf.policies.indexOf(policy)][number],
    live: false,
  },
  {
    signal: new AbortController().signal,
    game: shelf.entries.length === 1 ? shelf.entries[0].number : null,
    ...start,
    exit: () => null,
    opened: () => {},
  },
);
