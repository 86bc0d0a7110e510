// Putting a move together, by clicks or by keys. Only the moves that the server lists are offered.

/** @import { Card, Frame, Move, Question, Setting } from "./types.js" */
/** @import { Slot } from "./board.js" */
/** @import { Child } from "./dom.js" */
import { explorer, plainCard, sentence } from "./board.js";
import { button, classes, html, icon } from "./dom.js";

/**
 * @typedef {object} Answer The controls for one question.
 * @property {() => Child[]} prompt
 * @property {() => Child[]} controls
 * @property {(clan: number, row: number, card: Card) => Slot} slot
 * @property {(row: number) => Child} [rowNote]
 * @property {(digit: number) => string | void} type Returns why, if it refuses the digit.
 * @property {(all: boolean) => void} [undo] Take back the last choice, or all of them.
 * @property {() => void} [unpick] Forget half a guess, which digits typed afresh would complete.
 * @property {(move: Move) => void} follow Take up a hint.
 */

/**
 * @typedef {object} Asking
 * @property {Move[]} moves
 * @property {Frame} frame
 * @property {Setting} setting
 * @property {number} seat
 * @property {(move: Move) => void} send
 * @property {(draft?: (number | null)[]) => void} changed
 * @property {(number | null)[] | null} draft A placement that was begun before a reload.
 */

/**
 * @param {Question} question
 * @param {Omit<Asking, "moves">} context
 */
export function answerTo({ moves }, context) {
  const kinds = { AddExtra: addingExtra, Place: placing, Guess: guessing, Reveal: revealing };
  return kinds[moves[0].kind]({ moves, ...context });
}

/** @param {Move} move */
export function inShort({ kind, clan, row, value, values }) {
  if (kind === "Place") return `Place ${values?.join(" ")}`;
  return kind === "Guess" ? `Clan ${clan}, row ${row}, value ${value}` : `Row ${row}`;
}

/**
 * @param {Asking} asking
 * @returns {Pick<Answer, "type" | "follow" | "controls">}
 */
function choosingRow({ moves, send }) {
  return {
    controls: () => moves.map((move) => button(`Row ${move.row}`, () => send(move))),
    follow: send,
    type(digit) {
      const move = moves.find(({ row }) => row === digit);
      return move ? send(move) : `Row ${digit} cannot be chosen.`;
    },
  };
}

/**
 * @param {Asking} asking
 * @returns {Answer}
 */
function addingExtra(asking) {
  const { moves, frame, setting, send } = asking;
  const { name, art } = setting.treasures[frame.extra ?? 0];
  return {
    ...choosingRow(asking),
    prompt: () => [
      "As first player, choose a row for the extra ",
      icon(art),
      html("bdi", "", name),
      ".",
    ],
    slot: () => ({}),
    rowNote(row) {
      const move = moves.find((each) => each.row === row);
      const attributes = {
        class: "add",
        "aria-label": `Add it to row ${row}`,
        "data-key": `add ${row}`,
      };
      return move && html("button", { ...attributes, onclick: () => send(move) }, "+", icon(art));
    },
  };
}

/**
 * @param {Asking} asking
 * @returns {Answer}
 */
function revealing(asking) {
  const { moves, seat, send } = asking;
  return {
    ...choosingRow(asking),
    prompt: () => ["Nothing is left to guess. Turn up a card of your own."],
    slot(clan, row) {
      const move = clan === seat && moves.find((each) => each.row === row);
      return move ? { pick: () => send(move) } : {};
    },
  };
}

/**
 * @param {Asking} asking
 * @returns {Answer}
 */
function placing({ moves, frame, setting, seat, send, changed, draft }) {
  const hand = [...new Set(moves.flatMap(({ values }) => values ?? []))].sort();
  let laid = draft ?? frame.rows.map(() => null);
  let cursor = laid.indexOf(null); // -1 when every row has a card
  const complete = () => moves.find(({ values }) => String(values) === String(laid));

  /** @param {number} value */
  function lay(value) {
    if (laid.includes(value)) return lift(laid.indexOf(value));
    if (cursor < 0) return;
    laid[cursor] = value;
    layAll(laid);
  }

  /** @param {(number | null)[]} values */
  function layAll(values) {
    [laid, cursor] = [[...values], values.indexOf(null)];
    changed(laid);
    if (cursor < 0) document.getElementById("onward")?.focus({ preventScroll: true });
  }

  /** @param {number} row */
  function lift(row) {
    [laid[row], cursor] = [null, row];
    changed(laid);
  }

  function confirm() {
    const move = complete();
    if (move) send(move);
  }

  return {
    prompt: () => [
      cursor < 0
        ? "Happy with these? Pick a card to take it back."
        : `Choose your explorer for row ${cursor}.`,
    ],
    controls: () => [
      ...hand.map((value) =>
        html(
          "button",
          {
            class: classes("choice", laid.includes(value) && "spent"),
            "aria-label": `Explorer ${value}`,
            "data-key": `hand ${value}`,
            onclick: () => lay(value),
          },
          explorer(plainCard("face_down", value), seat, setting.players),
        ),
      ),
      button("Place", confirm, { id: "onward", class: "button main", disabled: !complete() }),
    ],
    slot(clan, row) {
      if (clan !== seat) return {};
      const card = plainCard(laid[row] ? "face_down" : "unplaced", laid[row]);
      return { card, selected: row === cursor, pick: () => lift(row) };
    },
    type(digit) {
      if (!hand.includes(digit)) return `You have no explorer ${digit}.`;
      if (laid.includes(digit)) return `Your ${digit} is at row ${laid.indexOf(digit)} already.`;
      return cursor < 0 ? "Every row has a card already." : lay(digit);
    },
    undo: (all) =>
      all ? layAll(laid.map(() => null)) : lift(Math.max(laid.findLastIndex(Boolean), 0)),
    follow: ({ values = [] }) => layAll(values),
  };
}

/**
 * @param {Asking} asking
 * @returns {Answer}
 */
function guessing({ moves, frame, setting, seat, send, changed }) {
  /** @type {number[]} The clan, and then the row. */
  let picked = [];
  /** @param {number[]} start */
  const beginning = (start) =>
    moves.filter(({ clan, row, value }) =>
      start.every((each, at) => each === [clan, row, value][at]),
    );

  /** @param {number[]} start */
  function pick(start) {
    picked = start;
    changed();
  }

  /** @param {Move} move */
  function choice(move) {
    const [clan, value] = [picked[0], move.value ?? 0];
    const seen = frame.clans[clan].cards.some((card) => card.value === value);
    return html(
      "button",
      {
        class: classes("choice", seen && "spent"),
        "aria-label": `Guess ${value}${seen ? " seen" : ""}`,
        title: seen && "This card has been seen in another row, so it is a sure miss.",
        "data-key": `guess ${value}`,
        onclick: () => send(move),
      },
      explorer(plainCard("face_up", value), clan, setting.players),
      seen && html("small", "", " seen"),
    );
  }

  return {
    prompt() {
      const [clan, row] = picked;
      if (row !== undefined)
        return sentence(`What is clan ${clan}'s card in row ${row}?`, setting, seat);
      if (clan !== undefined) return sentence(`Which of clan ${clan}'s rows?`, setting, seat);
      return ["Your turn to guess. Pick a face-down card."];
    },
    controls: () =>
      picked.length < 2
        ? [
            html(
              "p",
              "aside",
              "A right guess knocks the card out and earns a backpack. A wrong one leaves it safe.",
            ),
          ]
        : beginning(picked).map(choice),
    slot(clan, row) {
      if (!beginning([clan, row]).length) return {};
      const selected = picked[0] === clan && (picked[1] ?? row) === row;
      return { selected, pick: () => pick([clan, row]) };
    },
    type(digit) {
      const start = [...picked, digit];
      const [[move], [clan, row]] = [beginning(start), start];
      if (move) return start.length === 3 ? send(move) : pick(start);
      if (start.length === 3) return `There is no explorer ${digit}.`;
      if (start.length === 2) return `Clan ${clan} has no face-down card in row ${row}.`;
      return clan === seat ? `Clan ${clan} is your own.` : `Clan ${clan} has no card to guess.`;
    },
    undo: (all) => pick(all ? [] : picked.slice(0, -1)),
    unpick: () => pick([]),
    follow: send,
  };
}
