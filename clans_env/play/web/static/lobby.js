// Choosing who sits where, and handing out the seats' links.

/** @import { Offer } from "./types.js" */
import { recall, remember, request } from "./api.js";
import { clanArt, clanColour } from "./board.js";
import { button, html, icon, reason, redraw, root, topBar } from "./dom.js";
import { showRules, tieExample } from "./rules.js";

/** @typedef {{policy: string | null, name: string}} Sitter A person has no policy. */

const USUAL_PLAYERS = 3;

/** @param {Offer} offer */
export function showLobby(offer) {
  const counts = offer.sizes.map(({ setting }) => setting.players);
  /** @type {Sitter[]} */
  const sitters = Array.from({ length: Math.max(...counts) }, (_, seat) => ({
    policy: seat ? offer.policies[0] : null,
    name: "",
  }));
  let players = USUAL_PLAYERS;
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
    opening = true;
    try {
      /** @type {{keys: (string | null)[]}} */
      const { keys } = await request("tables", { body: { seats } });
      const links = keys.flatMap((key, seat) =>
        key ? [{ key, seat, name: seated[seat].name }] : [],
      );
      if (links.length === 1) {
        location.hash = `seat=${links[0].key}`;
      } else {
        remember("sessionStorage", "links", links);
        history.pushState(null, "", "#links");
        showLinks(links);
      }
    } catch (error) {
      [opening, complaint] = [false, reason(error)];
      draw();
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
        onchange: () => {
          sitter.policy = offer.policies[select.selectedIndex - 1] ?? null;
          draw();
        },
      },
      html("option", "", "A person"),
      offer.policies.map((policy) =>
        html("option", { selected: policy === sitter.policy }, policy),
      ),
    );
    const name = html("input", {
      "aria-label": `Name of clan ${seat}`,
      placeholder: "Name",
      maxlength: offer.max_name,
      value: sitter.name,
      oninput: () => (sitter.name = name.value),
    });
    return html("li", "", clanLabel(seat), select, sitter.policy === null && name);
  }

  function draw() {
    const { setting, introduction, rules } = offer.sizes[counts.indexOf(players)];
    const last = recall("localStorage", "seat");
    const sizes = counts.map((count) => {
      const choose = () => {
        players = count;
        draw();
      };
      const attributes = {
        "aria-pressed": String(count === players),
        "aria-label": `${count} players`,
      };
      return button(String(count), choose, attributes);
    });
    redraw(
      root,
      topBar(
        last && html("a", { class: "button", href: `#seat=${last}` }, "Back to your table"),
        offer.records > 0 && html("a", { class: "button", href: "#games" }, "Recorded games"),
      ),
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
          html("button", "button main", "Start the game"),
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

/** @param {{key: string, seat: number, name: string}[]} links */
export function showLinks(links) {
  const lines = links.map(({ key, seat, name }) => {
    const address = `${location.origin}/#seat=${key}`;
    const field = html("input", {
      readonly: true,
      value: address,
      "aria-label": `Link of clan ${seat}`,
      onfocus: () => field.select(),
    });
    const copy = button("Copy", async () => {
      field.select();
      // Browsers keep the clipboard from a plain page on another machine.
      await (navigator.clipboard?.writeText(address) ?? document.execCommand("copy"));
      copy.textContent = "Copied";
    });
    const sit = html("a", { class: "button main", href: address }, "Sit here");
    return html(
      "li",
      "",
      html("div", "", clanLabel(seat), " ", html("bdi", "", name)),
      field,
      copy,
      sit,
    );
  });
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  redraw(
    root,
    topBar(html("a", { class: "button", href: "#" }, "New table")),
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
