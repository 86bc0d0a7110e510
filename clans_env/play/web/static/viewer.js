// The list of recorded games, and the way from it to each game.

/** @import { Entry, Library } from "./types.js" */
/** @import { Changes } from "./address.js" */
import { addressed, amend, linkTo } from "./address.js";
import { clanArt, clanColour } from "./board.js";
import { button, classes, fieldOf, html, icon, link, menu, redraw, root, topBar } from "./dom.js";
import { nameTag, shortName } from "./names.js";
import { sameName } from "./players.js";
import { ReviewScreen } from "./review.js";

const GAMES_A_PAGE = 50;
/** @type {Record<string, string>} */
const ENDINGS = {
  collection: "Won by a set",
  backpacks: "Won by backpacks",
  forfeit: "Forfeited",
  truncation: "Out of rounds",
  unfinished: "Unfinished",
};

let lastOpened = 0;

/**
 * Show the game that the address names, or else the list.
 * @param {Library} library
 * @param {AbortSignal} signal
 */
export async function showViewer(library, signal) {
  const { entries } = library.gameList;
  const wanted = addressed("game") ?? library.start.game;
  const entry = entries.find(({ number }) => String(number) === wanted);
  if (!entry) {
    drawList(library, wanted && `There is no game ${wanted} here.`);
    root.querySelector(`[data-key="game ${lastOpened}"]`)?.scrollIntoView({ block: "nearest" });
    return;
  }
  const game = await library.game((lastOpened = entry.number));
  if (!signal.aborted)
    new ReviewScreen(game, entry, library, () => gameLinks(entry, entries), signal).show();
}

/** @param {number | ""} game */
function gameLink(game) {
  return linkTo({ game, step: null });
}

/**
 * Which game this is, and the way to its neighbours among those that the filters leave.
 * @param {Entry} entry
 * @param {Entry[]} entries
 */
function gameLinks({ number }, entries) {
  const passing = entries.filter(passesFilters);
  const previous = passing.findLast((each) => each.number < number);
  const next = passing.find((each) => each.number > number);
  // A way that leads nowhere keeps its place, or another would come under the pointer.
  const ways = Object.entries({ Previous: previous, Next: next }).map(([label, entry]) =>
    link(label, entry ? gameLink(entry.number) : null, {
      role: "link",
      "aria-label": `${label} game`,
      "aria-disabled": String(!entry),
    }),
  );
  return html(
    "div",
    "which",
    entries.length > 1 && [...ways, link("Games", gameLink(""))],
    html("h2", "", `Game ${number}`),
  );
}

/** @param {Entry} entry */
function passesFilters(entry) {
  const [player, ending] = [addressed("player"), addressed("ending")];
  const names = addressed("lost") ? entry.lost : entry.players;
  return (
    (!ending || entry.ending === ending) &&
    (!player || names.some((name) => sameName(name, player)))
  );
}

/**
 * @param {Entry} entry
 * @param {string[]} others The names in the whole list.
 */
function listLine({ number, players, named, winners, ending, rounds }, others) {
  const seats = players.map((name, seat) =>
    html(
      "span",
      {
        class: classes("player", winners.includes(seat) && "winner"),
        "--clan": clanColour(seat, players.length),
      },
      icon(clanArt(seat, players.length)),
      nameTag(named ? name : `Clan ${name}`, others),
      winners.includes(seat) && html("small", "", "won"),
    ),
  );
  const summary = html("span", "summary", `${ENDINGS[ending]}, round ${rounds}`);
  return html(
    "li",
    { "data-key": `game ${number}` },
    html(
      "a",
      { href: gameLink(number) },
      html("b", "", number),
      html("span", "players", seats),
      summary,
    ),
  );
}

/**
 * @param {Library} library
 * @param {string} [complaint]
 */
function drawList(library, complaint) {
  const { entries } = library.gameList;
  const [player, ending] = [addressed("player") ?? "", addressed("ending") ?? ""];
  const count = Number(addressed("count")) || GAMES_A_PAGE;
  const passing = entries.filter(passesFilters);
  const names = new Map(
    entries.flatMap(({ players, named }) =>
      players.map((name) => [name, named ? name : `Clan ${name}`]),
    ),
  );
  names.delete("");
  const others = [...names.values()];
  for (const [name, text] of names) names.set(name, shortName(text, others));

  /** @param {Changes} changes */
  function refilter(changes) {
    amend({ count: null, ...changes });
    drawList(library);
  }

  const losses = html("input", {
    type: "checkbox",
    checked: Boolean(player && addressed("lost")),
    disabled: !player,
    onchange: (event) => refilter({ lost: fieldOf(event).checked ? 1 : null }),
  });
  redraw(
    topBar(library.exit()),
    html(
      "main",
      "games",
      html(
        "div",
        "filters",
        html("h2", { "aria-live": "polite" }, `${passing.length} of ${entries.length} games`),
        menu("Player", [["", "Anyone"], ...[...names].sort()], player, (chosen) =>
          refilter({ player: chosen || null, whose: chosen ? `0:${chosen}` : null }),
        ),
        html("label", "field", losses, "Only their losses"),
        menu("Ending", [["", "Any"], ...Object.entries(ENDINGS)], ending, (chosen) =>
          refilter({ ending: chosen || null }),
        ),
      ),
      complaint && html("p", { class: "complaint", role: "alert" }, complaint),
      !entries.length &&
        html("p", "aside", "Games are listed as they end, on the machine that runs the server."),
      html(
        "ol",
        "",
        passing.slice(0, count).map((entry) => listLine(entry, others)),
      ),
      passing.length > count &&
        button("Show more", () => refilter({ count: count + GAMES_A_PAGE })),
    ),
  );
}
