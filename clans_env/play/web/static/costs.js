// What each move of a reviewed game cost.

/** @import { MoveReview, RecordedGame, Review } from "./types.js" */
import { sentence } from "./board.js";
import { classes, html } from "./dom.js";

const VERDICTS = ["costly", "uncertain", "harmless"];

/** @param {MoveReview} reviewed */
export function costFigure({ cost, margin, verdict }) {
  const points = (/** @type {number} */ chance) => (Math.round(chance * 1000) / 10).toFixed(1);
  return html(
    "span",
    classes("cost", verdict),
    html("b", "", `${points(cost).replace("-", "−")} ±${points(margin)}`),
    " ",
    html("small", "", verdict),
  );
}

/**
 * The moves that were surely costly come first, and then those that may have been.
 * @param {RecordedGame} game
 * @param {Review} review
 * @param {{seats: number[], at: number, go: (frame: number, click: Event) => void}} options
 */
export function costList({ moves, frames, setting }, review, { seats, at, go }) {
  const rank = (/** @type {MoveReview} */ { verdict, cost }) =>
    2 * VERDICTS.indexOf(verdict) - cost;
  const reviews = review.moves
    .filter(({ seat }) => seats.includes(seat))
    .sort((one, other) => rank(one) - rank(other));
  const items = reviews.map((reviewed) => {
    const { seat, frame, words } = moves[reviewed.index];
    const onclick = (/** @type {Event} */ click) => go(frame, click);
    const attributes = { "aria-current": frame === at && "step", onclick };
    const text = sentence(`Round ${frames[frame].round}, clan ${seat}: ${words}`, setting, null);
    return html(
      "li",
      { "data-key": `move ${reviewed.index}` },
      html("button", attributes, html("span", "", text), costFigure(reviewed)),
    );
  });
  const costly = reviews.some(({ verdict }) => verdict === "costly");
  return [
    !costly && html("p", "aside", "None of these moves was shown to be costly."),
    html("ol", "", items),
    html(
      "p",
      "aside",
      "In points of the chance to win, judged by what the mover knew. " +
        `The ± is ${review.sources.margin}.`,
    ),
  ];
}
