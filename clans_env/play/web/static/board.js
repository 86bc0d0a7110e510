// A frame as a table: a column for each clan, across the rows of treasures.

/** @import { Card, Frame, Setting } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { classes, html, icon } from "./dom.js";
import { nameTag, shortName } from "./names.js";

/**
 * @typedef {object} Slot What a screen adds to one place on the table.
 * @property {Card} [card] Shown instead of the frame's.
 * @property {() => void} [pick] Makes it a button.
 * @property {boolean} [selected]
 * @property {Child} [note]
 */

/**
 * @typedef {object} BoardOptions
 * @property {number | null} you
 * @property {(clan: number, row: number, card: Card) => Slot} slot
 * @property {(row: number) => Child} [rowNote]
 * @property {(clan: number) => boolean} isActive
 */

const PHASES = [
  ["extra", "Treasures"],
  ["placement", "Placing"],
  ["guessing", "Guessing"],
  ["resolution", "Resolution"],
];
const MOST_IN_A_ROW = 4; // a larger set is one drawing and a number

/**
 * @param {Frame} frame
 * @param {Setting} setting
 * @param {BoardOptions} options
 */
export function board(frame, setting, options) {
  const heads = frame.clans.map((_, clan) => head(frame, setting, clan, options));
  const steps = PHASES.map(([phase, name]) =>
    html("li", { "aria-current": phase === frame.phase && "step" }, name),
  );
  const left = frame.undrawn.reduce((sum, count) => sum + count, 0);
  const deck = html(
    "div",
    "deck",
    html("span", "back", icon("paw")),
    html("b", "", left),
    "in the deck",
  );
  return html(
    "section",
    {
      class: "board",
      "aria-label": "The table",
      "data-phase": frame.phase,
      "data-clans": heads.length,
      "--clans": heads.length,
    },
    html("div", "progress", html("h2", "", `Round ${frame.round}`), html("ol", "", steps)),
    html("div", "heads", deck, heads),
    frame.rows.map((_, row) => tableRow(frame, setting, row, options)),
  );
}

/**
 * @param {number} clan
 * @param {number} players
 */
export function clanColour(clan, players) {
  return `var(--${clanArt(clan, players)})`;
}

/**
 * @param {number} clan
 * @param {number} players
 */
export function clanArt(clan, players) {
  return `clan-${clan < players ? clan : "virtual"}`;
}

/**
 * @param {Card} card
 * @param {number} clan
 * @param {number} players
 */
export function explorer({ status, value, fate }, clan, players) {
  const word = status === "taken_back" ? "out" : fate !== "beaten" && fate;
  return html(
    "span",
    { class: classes("card", status, fate), "--clan": clanColour(clan, players) },
    value && html("b", "", value),
    status !== "unplaced" && (word ? html("small", "", word) : icon(clanArt(clan, players))),
  );
}

/**
 * @param {Card["status"]} status
 * @param {number | null} value
 * @param {Card["fate"]} [fate]
 * @returns {Card}
 */
export function plainCard(status, value, fate = null) {
  return { status, value, fate, guess: null };
}

/**
 * A sentence, with each clan that it names in that clan's colour.
 * @param {string} text
 * @param {Setting} setting
 * @param {number | null} you
 * @param {boolean} [byName] Whether to say who plays the clan too, as a result does.
 */
export function sentence(text, setting, you, byName = false) {
  return text.split(/\b(clan \d|virtual clan|your?)\b/i).map((part, at) => {
    if (at % 2 === 0) return part;
    const clan = /^y/i.test(part) ? you : /^v/i.test(part) ? setting.players : Number(part.at(-1));
    if (clan === null) return part;
    if (byName && clan !== you) return playerName(clan, setting, part);
    return html("b", { class: "named", "--clan": clanColour(clan, setting.players) }, part);
  });
}

/**
 * A clan in its colour, with the name of whoever plays it.
 * @param {number} clan
 * @param {Setting} setting
 * @param {string} [nameless] What to say if nobody is named.
 */
export function playerName(clan, { names, players }, nameless = `clan ${clan}`) {
  const name = shortName(names?.[clan] || "human", names ?? []);
  const words = name === "human" ? [nameless] : [html("bdi", "", name), ` (clan ${clan})`];
  return html("b", { class: "named", "--clan": clanColour(clan, players) }, words);
}

/**
 * @param {number[]} counts
 * @param {Setting} setting
 */
function pile(counts, setting) {
  const sets = counts.flatMap((count, kind) =>
    count ? [{ ...setting.treasures[kind], count }] : [],
  );
  sets.sort((one, other) => other.count - one.count);
  return sets.map(({ name, art, count }) => {
    const label = count > 1 ? `${name} ×${count}` : name;
    const many = count > MOST_IN_A_ROW;
    return html(
      "span",
      { class: "set", role: "img", "aria-label": label, title: label, "data-count": count },
      Array.from({ length: many ? 1 : count }, () => icon(art)),
      many && html("b", "", `×${count}`),
    );
  });
}

/**
 * @param {Frame} frame
 * @param {Setting} setting
 * @param {number} clan
 * @param {BoardOptions} options
 */
function head(frame, setting, clan, { you, isActive }) {
  const { backpacks, collection } = frame.clans[clan];
  const goal = setting.backpacks_to_win;
  const name = backpacks === null ? "virtual" : clan === you ? "you" : setting.names?.[clan];
  const tokens = Array.from({ length: goal }, (_, at) =>
    html("span", at < (backpacks ?? 0) ? "earned" : "", icon("backpack")),
  );
  return html(
    "div",
    {
      class: classes("head", isActive(clan) && "active", frame.winners.includes(clan) && "winner"),
      "--clan": clanColour(clan, setting.players),
    },
    clan === frame.first && html("span", "first", icon("flame", "First player")),
    html("h3", "", icon(clanArt(clan, setting.players)), html("span", "word", "Clan "), clan),
    nameTag(name ?? "", setting.names ?? [], classes("name", clan === you && "you")),
    backpacks === null
      ? html("div", "backpacks", html("small", "", "discards"))
      : html(
          "div",
          { class: "backpacks", role: "img", "aria-label": `${backpacks} of ${goal} backpacks` },
          tokens,
          html("small", "tally", `${backpacks}/${goal}`),
        ),
    html("div", "pile", pile(collection, setting)),
  );
}

/**
 * @param {Frame} frame
 * @param {Setting} setting
 * @param {number} row
 * @param {BoardOptions} options
 */
function tableRow(frame, setting, row, options) {
  const { treasures, result } = frame.rows[row];
  const added = frame.latest?.clan === null && frame.latest.row === row;
  const winner = result?.winner ?? null;
  return html(
    "div",
    {
      class: classes("row", result && "resolved", added && "added"),
      role: "group",
      "aria-label": `Row ${row}`,
      "--row": row,
    },
    html(
      "div",
      "stake",
      html("span", "number", html("small", "", "row"), row),
      html("div", "pile", pile(treasures, setting)),
      options.rowNote?.(row),
    ),
    frame.clans.map((_, clan) => tableSlot(frame, setting, clan, row, options)),
    result &&
      html(
        "p",
        {
          class: "result",
          "--clan": winner === null ? "var(--bone)" : clanColour(winner, setting.players),
        },
        html("b", "", sentence(result.verdict, setting, options.you, true)),
        html("span", "", result.reason),
      ),
  );
}

/**
 * @param {Frame} frame
 * @param {Setting} setting
 * @param {number} clan
 * @param {number} row
 * @param {BoardOptions} options
 */
function tableSlot(frame, { players }, clan, row, options) {
  const dealt = frame.clans[clan].cards[row];
  const { card = dealt, pick, selected, note } = options.slot(clan, row, dealt);
  const latest = frame.latest?.clan === clan && frame.latest.row === row;
  const hit = card.status === "taken_back";
  const state = [card.status.replace("_", " "), card.value, card.fate].filter(Boolean).join(", ");
  return html(
    "div",
    classes("slot", latest && "latest"),
    html(
      pick ? "button" : "span",
      {
        class: classes("place", selected && "selected"),
        role: !pick && "img",
        "aria-label": `Clan ${clan}, row ${row}: ${state}`,
        "aria-pressed": pick && String(Boolean(selected)),
        "data-key": `${clan} ${row}`,
        onclick: pick,
      },
      explorer(card, clan, players),
      latest && html("span", "cover", explorer(plainCard("face_down", null), clan, players)),
      card.guess &&
        html(
          "span",
          {
            class: "bubble",
            title: `Clan ${card.guess.by} guessed ${card.guess.named}`,
            "--clan": clanColour(card.guess.by, players),
          },
          `${card.guess.named}?`,
        ),
      latest && hit && html("span", "prize", "+", icon("backpack")),
    ),
    note,
  );
}

/**
 * What is left in the deck, and what each type is worth in a tie.
 * @param {Setting} setting
 * @param {number[]} undrawn
 */
export function deckList(setting, undrawn) {
  const kinds = setting.treasures.map(({ name, art, paws }, kind) =>
    html(
      "li",
      "",
      icon(art),
      html("bdi", { title: name }, name),
      html("span", "paws", paws, icon("paw", "paws")),
      html("b", { title: "Cards in the deck" }, `×${undrawn[kind]}`),
    ),
  );
  return html("ul", "kinds", kinds);
}
