// The served page. What follows # in its address chooses the screen, so a seat's key is in no request's URL.

/** @import { Library, Offer } from "./types.js" */
import { addressed, followAddress } from "./address.js";
import { Refusal, request } from "./api.js";
import { button, html, link, pageData, reason, showNotice } from "./dom.js";
import { showLinks, showLobby, tablesOpened } from "./lobby.js";
import { PlayScreen } from "./play.js";
import { showViewer } from "./viewer.js";

const SHORT_WAIT = 700; // milliseconds

/** @type {Offer} */
const offer = await pageData();

/**
 * @param {string | null} key With a seat's, the games are those of its table.
 * @param {AbortSignal} signal
 */
async function showRecords(key, signal) {
  const gameList = await request("games", { key, signal });
  /** @type {Library} */
  const library = {
    gameList,
    start: { view: "all", whose: String(gameList.seat ?? ""), step: "1" },
    game: (game) => request(`game?game=${game}`, { key, signal }),
    review: (game, policy) =>
      request("review", { key, body: { game, policy, seat: null }, signal }),
    exit: () => (key ? link("Table", `#seat=${key}`) : link("Lobby", "#")),
  };
  await showViewer(library, signal);
}

followAddress(async (signal, again) => {
  const [key, table] = [addressed("seat"), addressed("links")];
  const links = table !== null && tablesOpened().at(Number(table) - 1);
  const records = (addressed("games") ?? addressed("game")) !== null;
  const explain = () => signal.aborted || showNotice(html("p", { role: "status" }, "Fetching…"));
  const slow = records ? setTimeout(explain, SHORT_WAIT) : 0;
  try {
    if (links) await request("games", { key: links[0].key, signal }); // throws if the table is gone
    if (signal.aborted) return;
    if (records) await showRecords(key, signal);
    else if (key) await new PlayScreen(key, signal).show();
    else if (links) showLinks(links);
    else await showLobby(offer, signal);
  } catch (error) {
    if (signal.aborted) return;
    const gone = error instanceof Refusal && error.final;
    showNotice(
      html("p", { role: "alert" }, reason(error)),
      !gone && button("Try again", again, { class: "button main" }),
      link("Open a new table", "#"),
    );
  } finally {
    clearTimeout(slow);
  }
});
