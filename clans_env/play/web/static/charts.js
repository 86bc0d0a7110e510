// A review's figures as pictures.

/** @import { MoveReview, RecordedGame, Setting } from "./types.js" */
import { clanArt, clanColour } from "./board.js";
import { classes, fieldOf, html, icon, percent, svg } from "./dom.js";

/**
 * @param {number[]} chances By value, from 1.
 * @param {number | null} truth
 */
export function beliefBars(chances, truth) {
  const figures = chances.map((chance, at) => `${at + 1}: ${percent(chance)}`).join(", ");
  const label = truth ? `${figures}. Gold marks its true value, ${truth}.` : figures;
  const bars = chances.map((chance, at) =>
    html(
      "span",
      { class: classes(at + 1 === truth && "true"), "--share": chance },
      html("i", ""),
      at + 1,
    ),
  );
  return html(
    "span",
    { class: "belief", role: "img", "aria-label": `Believed to be ${label}`, title: label },
    bars,
  );
}

/**
 * @param {MoveReview["beliefs"]} beliefs
 * @param {Setting} setting
 * @param {(clan: number, row: number) => number | null} truth
 */
export function beliefTable(beliefs, { players }, truth) {
  const lines = beliefs.map(({ clan, row, chances }) =>
    html(
      "tr",
      { "--clan": clanColour(clan, players) },
      html("th", { scope: "row", class: "named" }, `Clan ${clan}, row ${row}`),
      chances.map((chance, at) =>
        html(
          "td",
          { class: classes(at + 1 === truth(clan, row) && "true"), "--share": chance },
          chance ? percent(chance) : "·",
        ),
      ),
    ),
  );
  const values = beliefs[0].chances.map((_, at) => html("th", { scope: "col" }, at + 1));
  const known = beliefs.some(({ clan, row }) => truth(clan, row));
  return html(
    "table",
    "beliefs",
    known && html("caption", "aside", "Gold marks a card's true value, here and on the table."),
    html("tr", "", html("td", ""), values),
    lines,
  );
}

/** @param {MoveReview} reviewed */
export function probsList({ best, played }) {
  const options = best.some(({ action }) => action === played.action) ? best : [...best, played];
  const lines = options.map(({ action, words, prob }) =>
    html(
      "li",
      { "--share": prob },
      html("b", "", percent(prob)),
      html("span", "", words),
      action === played.action && html("small", "", "played"),
    ),
  );
  return html("ol", "probs", lines);
}

/**
 * @param {RecordedGame} game
 * @param {number[][]} curve
 * @param {{step: number, marked: number[], go: (step: number, click: Event) => void}} options
 *   Steps count moves.
 */
export function winCurve({ setting: { players }, frames, moves }, curve, { step, marked, go }) {
  const last = Math.max(curve.length - 1, 1);
  const x = (/** @type {number} */ at) => `${(100 * at) / last}%`;
  const lines = curve[0].map((_, seat) =>
    svg("polyline", {
      "--clan": clanColour(seat, players),
      points: curve.map((chances, at) => `${at},${1 - chances[seat]}`).join(" "),
    }),
  );
  const roundOf = (/** @type {number} */ at) => frames[moves[at]?.frame]?.round;
  const rounds = moves.flatMap((_, at) =>
    roundOf(at) === roundOf(at - 1)
      ? []
      : [
          svg("line", { x1: x(at), x2: x(at), y2: "100%" }),
          svg("text", { x: x(at), dx: 4, y: 12 }, `R${roundOf(at)}`),
        ],
  );
  const marks = marked.map((at) => {
    const { seat } = moves[at];
    return svg("circle", {
      cx: x(at),
      cy: `${100 * (1 - curve[at][seat])}%`,
      r: 5,
      "--clan": clanColour(seat, players),
    });
  });
  const plot = svg(
    "svg",
    {
      class: "plot",
      role: "img",
      "aria-label": "Each clan's chance to win, move by move",
      onclick: (event) => {
        const { left, width } = fieldOf(event).getBoundingClientRect();
        const across = event instanceof MouseEvent ? (event.clientX - left) / width : 0;
        go(Math.max(0, Math.round(across * last)), event);
      },
    },
    svg("line", { x2: "100%", y1: "50%", y2: "50%" }),
    svg("text", { x: 4, y: "50%", dy: -3 }, "50%"),
    rounds,
    svg("svg", { viewBox: `0 0 ${last} 1`, preserveAspectRatio: "none" }, lines),
    marks,
    svg("line", { class: "now", x1: x(step), x2: x(step), y2: "100%" }),
  );
  const legend = curve[step].map((chance, seat) =>
    html(
      "b",
      { class: "named", "--clan": clanColour(seat, players) },
      icon(clanArt(seat, players), `Clan ${seat}`),
      ` ${percent(chance)}`,
    ),
  );
  return html(
    "figure",
    "curve",
    html("figcaption", "", html("span", "", "Chance to win. A ring marks a costly move."), legend),
    plot,
  );
}
