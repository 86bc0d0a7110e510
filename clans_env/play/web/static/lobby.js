// Choosing who sits where, and handing out the seats' links.

/** @import { Offer } from "./types.js" */
import { policiesFor, recall, Refusal, remember, request } from "./api.js";
import { clanArt, clanColour } from "./board.js";
import { button, fieldOf, html, icon, link, reason, redraw, topBar } from "./dom.js";
import { shortName } from "./names.js";
import { showRules, tieExample } from "./rules.js";

/** @typedef {{policy: string | null, name: string}} Sitter A person has no policy. */

/** @typedef {{key: string, seat: number, name: string}[]} Links */

const USUAL_PLAYERS = 3;
const LOADING_TIME = 300_000; // a user's policy may be slow to load
const CHECKING_TIME = 2000;
const STRENGTHS = new Map([
  ["random", "very easy"],
  ["counter", "easy"],
  ["tactician", "medium"],
  ["search", "strong"],
  ["champion", "strong"],
  ["selfplay", "strong, hard to read"],
  ["reader", "strong, adapts"],
  ["duelist", "strong, hard to read"],
]);

/** @returns {Links[]} Those of this tab's tables that have several people. */
export function tablesOpened() {
  return recall("sessionStorage", "tables") ?? [];
}

/**
 * Whether the server has this seat still, for all that can be told.
 * @param {string | null} key
 */
async function isOpen(key) {
  const gone = (/** @type {unknown} */ error) => error instanceof Refusal && error.final;
  return key && request("games", { key, patience: CHECKING_TIME }).catch((error) => !gone(error));
}

/**
 * @param {Offer} offer
 * @param {AbortSignal} signal
 */
export async function showLobby(offer, signal) {
  const held = [recall("sessionStorage", "seat"), recall("localStorage", "seat")];
  const known = [...held, ...tablesOpened().map(([{ key }]) => key)];
  const live = await Promise.all(known.map(async (key) => (await isOpen(key)) && key));
  if (signal.aborted) return;
  const counts = offer.sizes.map(({ setting }) => setting.players);
  /** @type {Sitter[]} */
  const sitters = Array.from({ length: Math.max(...counts) }, (_, seat) => ({
    policy: seat ? offer.policies[0] : null,
    name: "",
  }));
  const suited = offer.player_counts[offer.policies[0]];
  let players = suited.includes(USUAL_PLAYERS) ? USUAL_PLAYERS : suited[0];
  let opening = false;
  let complaint = "";

  /** @param {Event} event */
  async function open(event) {
    event.preventDefault();
    if (opening) return;
    const seated = sitters.slice(0, players);
    const seats = seated.map(({ policy, name }) =>
      policy === null ? { person: name } : { policy },
    );
    [opening, complaint] = [true, ""];
    draw();
    try {
      /** @type {{keys: (string | null)[]}} */
      const { keys } = await request("tables", { body: { seats }, signal, patience: LOADING_TIME });
      const links = keys.flatMap((key, seat) =>
        key ? [{ key, seat, name: seated[seat].name }] : [],
      );
      if (links.length === 1) {
        location.hash = `seat=${links[0].key}`;
      } else {
        remember("sessionStorage", "tables", [...tablesOpened(), links]);
        location.hash = `links=${tablesOpened().length}`;
      }
    } catch (error) {
      [opening, complaint] = [false, reason(error)];
      if (!signal.aborted) draw();
    }
  }

  /**
   * @param {Sitter} sitter
   * @param {number} seat
   */
  function seatLine(sitter, seat) {
    const select = html(
      "select",
      {
        "aria-label": `Who plays clan ${seat}`,
        "data-key": `who ${seat}`,
        onchange: (event) => {
          sitter.policy = fieldOf(event).value || null;
          draw();
        },
      },
      html("option", { value: "", selected: sitter.policy === null }, "A person"),
      policiesFor(offer, players).map((policy) => {
        const kind = ["bot", STRENGTHS.get(policy)].filter(Boolean).join(": ");
        const attributes = { value: policy, selected: policy === sitter.policy };
        return html("option", attributes, `${shortName(policy, offer.policies)} (${kind})`);
      }),
    );
    const name = html("input", {
      "aria-label": `Name of clan ${seat}`,
      placeholder: "Name",
      maxlength: offer.max_name,
      value: sitter.name,
      oninput: (event) => (sitter.name = fieldOf(event).value),
    });
    return html("li", "", clanLabel(seat), select, sitter.policy === null && name);
  }

  function draw() {
    const { setting, introduction, rules } = offer.sizes[counts.indexOf(players)];
    const last = held.find((key) => key && live.includes(key));
    const earlier = tablesOpened().flatMap((links, at) => {
      if (!live.includes(links[0].key)) return [];
      const people = links.map(({ name, seat }) => name || `clan ${seat}`).join(", ");
      return html("li", "", link(`Links of table ${at + 1}: ${people}`, `#links=${at + 1}`));
    });
    const sizes = counts.map((count) => {
      const choose = () => {
        players = count;
        const offered = policiesFor(offer, count);
        for (const sitter of sitters.slice(0, count)) {
          if (sitter.policy && !offered.includes(sitter.policy)) sitter.policy = offered[0];
        }
        draw();
      };
      const attributes = {
        "aria-pressed": String(count === players),
        "aria-label": `${count} players`,
      };
      return button(String(count), choose, attributes);
    });
    redraw(
      topBar(last && link("Back to your table", `#seat=${last}`), link("Past games", "#games")),
      html(
        "main",
        "lobby",
        html(
          "section",
          "pitch",
          html(
            "div",
            "parade",
            setting.treasures.map(({ art }) => icon(art)),
          ),
          html("h2", "", "Bluff, guess, and take the treasure."),
          html("p", "", introduction),
          tieExample(),
          button("How to play", () => showRules(rules, setting)),
        ),
        html(
          "form",
          { class: "panel", onsubmit: open },
          html("h2", "", "A new table"),
          html("div", { class: "sizes", role: "group" }, html("span", "", "Players"), sizes),
          html("ol", "seats", sitters.slice(0, players).map(seatLine)),
          html(
            "p",
            "aside",
            "For an easy start, play against random or counter. Each person gets a link to their seat.",
          ),
          offer.recording &&
            html("p", "aside", "This server records its games, with names, times and hints."),
          complaint && html("p", { class: "complaint", role: "alert" }, complaint),
          html("button", "button main", opening ? "Opening the table…" : "Start the game"),
          earlier.length > 0 && html("ol", "links", earlier),
        ),
      ),
    );
  }
  draw();
}

/** @param {number} seat */
function clanLabel(seat) {
  const colour = clanColour(seat, Infinity);
  return html(
    "b",
    { class: "named", "--clan": colour },
    icon(clanArt(seat, Infinity)),
    ` Clan ${seat}`,
  );
}

/**
 * @param {Links} links
 * @param {string} [copied] The key whose link is on the clipboard.
 */
export function showLinks(links, copied) {
  const lines = links.map(({ key, seat, name }) => {
    const address = `${location.origin}/#seat=${key}`;
    const field = html("input", {
      readonly: true,
      value: address,
      "aria-label": `Link of clan ${seat}`,
      id: `link-${seat}`,
      onfocus: (event) => fieldOf(event).select(),
    });
    async function copy() {
      /** @type {HTMLInputElement} */ (document.getElementById(field.id)).select();
      // Browsers keep the clipboard from a plain page on another machine.
      await (navigator.clipboard?.writeText(address) ?? document.execCommand("copy"));
      showLinks(links, key);
    }
    return html(
      "li",
      "",
      html("div", "", clanLabel(seat), " ", html("bdi", "", name)),
      field,
      button(key === copied ? "Copied" : "Copy", copy),
      link("Sit here", address, { class: "button main" }),
    );
  });
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  redraw(
    topBar(link("New table", "#")),
    html(
      "main",
      "panel narrow",
      html("h2", "", "The table is ready"),
      html(
        "p",
        "",
        "Send each person the link to their seat, then take your own. Whoever has a link sees that seat's cards.",
      ),
      html("ol", "links", lines),
      local &&
        html(
          "p",
          "aside",
          "These links work on this machine alone. For other machines, start clans web with " +
            "--host 0.0.0.0, and open the address that it prints.",
        ),
    ),
  );
}
