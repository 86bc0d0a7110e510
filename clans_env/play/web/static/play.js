// The screen of a person at a table.

/** @import { Frame, Move, Question, SeatState } from "./types.js" */
/** @import { Answer } from "./answer.js" */
/** @import { Child } from "./dom.js" */
import { answerTo, inShort } from "./answer.js";
import { PREPARING, recall, remember } from "./api.js";
import { board, clanColour, deckList, plainCard, playerName, sentence } from "./board.js";
import {
  button,
  classes,
  focused,
  html,
  icon,
  link,
  menu,
  onKeys,
  percent,
  reason,
  redraw,
  root,
  showNotice,
  topBar,
} from "./dom.js";
import { tablesOpened } from "./lobby.js";
import { ignoreStrayPresses } from "./presses.js";
import { showRules } from "./rules.js";
import { PACES, Seat } from "./seat.js";
import { Stopwatch } from "./stopwatch.js";

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LOST = "The connection is lost. Trying again…";

/**
 * @typedef {object} Asked
 * @property {Question} question
 * @property {Answer} answer
 * @property {Stopwatch} watch
 * @property {boolean} sent
 * @property {boolean} hinting
 */

export class PlayScreen {
  /** @type {Asked | null} */
  #asked = null;
  /** A request's failure, and what was owed when it was sent. */
  #failure = { text: "", owed: "" };
  /** Why a digit was refused. All that follow are too, or they could spell another move. */
  #typo = "";
  #open = true;
  #dockShape = "";

  /**
   * @param {string} key
   * @param {AbortSignal} signal
   */
  constructor(key, signal) {
    this.seat = new Seat(key, signal, () => this.#draw());
    ignoreStrayPresses(signal, () => focused() ?? document.getElementById("onward"));
    onKeys(signal, (pressed) => Boolean(this.seat.state) && this.#press(pressed));
    root.addEventListener("click", () => this.#forgive(), { signal });
    document.addEventListener("visibilitychange", () => this.#draw(), { signal });
  }

  get #state() {
    return /** @type {SeatState} */ (this.seat.state);
  }

  get #answer() {
    return this.#asked && !this.#asked.sent ? this.#asked.answer : null;
  }

  /** It changes once a move or a rematch has gone through. */
  get #owed() {
    const { game, question, rematch, seat } = this.#state;
    return `${game} ${question?.turn} ${rematch.includes(seat)}`;
  }

  async show() {
    remember("sessionStorage", "seat", this.seat.key);
    this.#draw();
    await this.seat.watch().finally(() => (this.#open = false));
  }

  /** @param {string} key */
  #press(key) {
    if (key === "?") this.#rules();
    else if (key in ARROWS) return moveFocus(ARROWS[key]);
    else if (/^\d$/.test(key)) this.#type(Number(key));
    else if (["Backspace", "Escape"].includes(key)) this.#undo(key === "Escape");
    else if (this.#answer && key.toLowerCase() === "h") this.#hint();
    else if (key === "Enter") this.#goOn();
    else if (key === " ") document.getElementById("skip")?.click();
    else return false;
    return true;
  }

  #rules() {
    this.#answer?.unpick?.();
    showRules(this.#state.rules, this.#state.setting);
  }

  /** @param {number} digit */
  #type(digit) {
    const { seat } = this;
    focused()?.blur(); // or a space between the digits, or Enter after them, would press it
    if (this.#typo) return;
    const imminent = this.#state.question && !this.#asked && seat.at === seat.frames.length - 1;
    if (imminent) seat.next(); // only the pause after the last move is left
    const why = this.#answer ? this.#answer.type(digit) : "You were not being asked for a move.";
    if (!why) return;
    this.#typo = `The ${digit} was refused. ${why} Press Escape to type again.`;
    this.#answer?.unpick?.();
    this.#draw();
  }

  /** @param {boolean} all */
  #undo(all) {
    this.#answer?.undo?.(all || Boolean(this.#typo));
    this.#forgive();
  }

  #forgive() {
    if (!this.#typo) return;
    this.#typo = "";
    this.#draw();
  }

  #goOn() {
    if (!(this.#typo && this.#answer)) document.getElementById("onward")?.click();
  }

  /** Take up the table's question once all that led to it has been shown. */
  #ask() {
    const { question, setting, seat, people } = this.#state;
    if (question?.turn !== this.#asked?.question.turn) this.#asked = null;
    if (!question || this.#asked || !this.seat.caughtUp) return;
    // A new tab may go back to this seat, unless it could be an opponent's.
    remember("localStorage", "seat", people.length === 1 ? this.seat.key : null);
    const name = `draft ${this.seat.key}`;
    const [turn, draft] = recall("sessionStorage", name) ?? [];
    const answer = answerTo(question, {
      frame: this.seat.frame,
      setting,
      seat,
      draft: turn === question.turn ? draft : null,
      send: (move) => void this.#send(move),
      changed: (laid) => {
        if (laid) remember("sessionStorage", name, [question.turn, laid]);
        this.#draw();
      },
    });
    const watch = new Stopwatch(() => {
      remember("sessionStorage", name, [question.turn, null]);
      this.seat.post("shown", { turn: question.turn }).catch(() => {}); // this tab knows it anyway
    });
    if (question.shown || turn === question.turn) watch.spoil(); // it was up before a reload
    this.#asked = { question, answer, watch, sent: false, hinting: false };
  }

  /** @param {Move} move */
  async #send({ action }) {
    const asked = this.#asked;
    if (!asked || asked.sent) return;
    const { turn, hint } = asked.question;
    const body = { turn, action, seconds: asked.watch.seconds, hint: Boolean(hint) };
    asked.watch.spoil(); // a second try would count the wait for the first
    asked.sent = true;
    asked.answer.unpick?.();
    asked.sent = await this.#attempt(this.seat.post("move", body));
    this.#draw();
  }

  async #hint() {
    const asked = this.#asked;
    if (!asked || asked.hinting || asked.question.hint) return;
    const { turn } = asked.question;
    const asking = this.seat.post("hint", { turn });
    asked.hinting = true;
    asked.answer.unpick?.();
    await this.#attempt(asking.then((hint) => (asked.question.hint = hint)));
    asked.hinting = false;
    this.#draw();
    // The move tells of it too, unless another tab makes that move.
    if (asked.question.hint && asked.answer === this.#answer && !this.seat.signal.aborted)
      this.seat.post("shown", { turn, hint: true }).catch(() => {});
  }

  async #rematch() {
    await this.#attempt(this.seat.post("rematch", { game: this.#state.game }));
    this.#draw();
  }

  /** @param {Promise<unknown>} sending */
  async #attempt(sending) {
    const failure = (this.#failure = { text: "", owed: this.#owed });
    this.#draw();
    try {
      await sending;
      return true;
    } catch (error) {
      failure.text = reason(error);
      return false;
    }
  }

  #draw() {
    const { seat } = this;
    if (seat.signal.aborted || !this.#open) return;
    if (!seat.state)
      return showNotice(
        html("p", { role: "status" }, seat.connected ? "Finding your table…" : LOST),
      );
    this.#ask();
    this.#asked?.watch.look();
    const { frame } = seat;
    const [table, dock] = [this.#board(), this.#dock()];
    const spoken = [...frame.told, frame.ending, dock.querySelector(".prompt")?.textContent];
    const pace = seat.since === -Infinity ? 0 : PACES[seat.pace];
    redraw(
      this.#tools(),
      html(
        "div",
        "split playing",
        html(
          "main",
          { "--pace": pace },
          table,
          dock,
          html("p", { class: "unseen", "aria-live": "polite" }, spoken.join(" ")),
        ),
        html("aside", "", this.#notes()),
      ),
    );
    document.title = this.#answer ? "Your turn · Clans" : "Clans";
    this.#keepDockInSight();
  }

  /** On a short screen, new controls may lie below its edge. */
  #keepDockInSight() {
    const dock = /** @type {HTMLElement} */ (root.querySelector(".dock"));
    const before = this.#dockShape;
    this.#dockShape = `${dock.dataset.stage} ${dock.offsetHeight}`;
    if (this.#dockShape !== before && dock.getBoundingClientRect().bottom > innerHeight)
      dock.scrollIntoView({ block: "end" });
  }

  #tools() {
    const { seat } = this;
    const table = tablesOpened().findIndex((links) => links.some(({ key }) => key === seat.key));
    const paces = Object.keys(PACES).map((pace) => /** @type {[string, string]} */ ([pace, pace]));
    return topBar(
      menu("Pace", paces, seat.pace, (pace) => seat.setPace(pace)),
      button("Rules", () => this.#rules()),
      table >= 0 && link("Links", `#links=${table + 1}`),
      link("Lobby", "#"),
    );
  }

  #board() {
    const { frame, frames, at, caughtUp } = this.seat;
    const { setting, seat: you, awaited, chosen } = this.#state;
    // A placement stays in sight while those that the engine takes before it are shown.
    const ahead = frames.slice(at).filter(({ round }) => round === frame.round);
    const laid = (/** @type {number} */ row) =>
      ahead.map(({ clans }) => clans[you].cards[row].value).find(Boolean) ??
      chosen?.values?.[row] ??
      null;
    return board(frame, setting, {
      you,
      isActive: (clan) =>
        caughtUp && awaited.length ? awaited.includes(clan) : clan === frame.mover,
      rowNote: this.#answer?.rowNote,
      slot: (clan, row, card) => {
        if (clan === you && frame.phase === "placement" && laid(row))
          return { card: plainCard("face_down", laid(row)) };
        const slot = this.#asked?.answer.slot(clan, row, card) ?? {};
        return this.#answer ? slot : { card: slot.card };
      },
    });
  }

  #dock() {
    const { frame, at, connected, paused, caughtUp } = this.seat;
    const { setting, seat: you, trouble, preparing } = this.#state;
    const [move, outcome] = (frame.phase === "resolution" ? "" : frame.told.join(" ")).split(
      /(?<=is a \d:) /,
    );
    const [prompt, controls] = this.#offer();
    const failure = this.#failure.owed === this.#owed && this.#failure.text;
    const complaint = connected ? this.#typo || failure || trouble : LOST;
    let stage = paused ? "paused" : frame.ending && caughtUp ? "over" : "waiting";
    if (this.#answer) stage = String(this.#asked?.question.moves[0].kind);
    const waits = this.#asked?.hinting || (caughtUp && stage === "waiting");
    return html(
      "section",
      {
        class: classes("dock", this.#answer && "yours"),
        "data-stage": stage,
        "--clan": clanColour(you, setting.players),
      },
      move &&
        html(
          "p",
          { class: "caption", "data-key": at },
          sentence(move, setting, you),
          outcome && html("span", "outcome", ` ${outcome}`),
        ),
      html("p", "prompt", prompt),
      html("div", "controls", controls, this.#answer && this.#hintButton()),
      this.#answer && this.#advice(),
      waits && preparing && html("p", { class: "late aside", role: "status" }, PREPARING),
      complaint && html("p", { class: "complaint", role: "alert" }, complaint),
    );
  }

  /** @param {number[]} clans */
  #players(clans) {
    return clans.flatMap((clan, at) => [at > 0 && " and ", playerName(clan, this.#state.setting)]);
  }

  /** @returns {[Child[], Child[]]} What the dock says, and its controls. */
  #offer() {
    const { seat } = this;
    const { frame } = seat;
    const { setting, seat: you, awaited, trouble } = this.#state;
    if (this.#answer) return [this.#answer.prompt(), this.#answer.controls()];
    if (seat.paused) {
      const next = button(`On to round ${frame.round + 1}`, () => seat.next(), {
        id: "onward",
        class: "button main",
      });
      return [["The highest untied card takes each row."], [next]];
    }
    // Skip is pressed again and again, so it shares neither its place nor its key.
    const skip = { id: "skip", class: "button quiet", title: "Or press Space", tabindex: -1 };
    if (!seat.caughtUp) return [[], [button("Skip", () => seat.next(), skip)]];
    if (frame.ending) return this.#ending(frame.ending);
    if (trouble) return [[], [link("Open a new table", "#", { class: "button main" })]];
    if (this.#asked) return [[html("span", "late", "Sending your move…")], []];
    const others = (awaited.length ? awaited : [frame.mover ?? you]).filter((clan) => clan !== you);
    if (!others.length) return [[html("span", "late", "Playing your move…")], []];
    const extra = frame.extra === null ? null : setting.treasures[frame.extra];
    const drawn =
      extra &&
      html(
        "p",
        "aside",
        "It has drawn an extra ",
        icon(extra.art),
        html("bdi", "", extra.name),
        ".",
      );
    return [["Waiting for ", ...this.#players(others), "…"], [drawn]];
  }

  /**
   * @param {string} ending
   * @returns {[Child[], Child[]]}
   */
  #ending(ending) {
    const { setting, seat: you, people, rematch, game } = this.#state;
    const missing = people.filter((clan) => !rematch.includes(clan));
    const asked = rematch.includes(you);
    const note = asked
      ? ["Waiting for ", ...this.#players(missing), " to agree."]
      : rematch.length
        ? ["A rematch is wanted by ", ...this.#players(rematch), "."]
        : "In a rematch, opponents with a memory keep it.";
    return [
      [
        html(
          "span",
          classes("ending", this.seat.frame.winners.includes(you) && "won"),
          sentence(ending, setting, you, true),
        ),
      ],
      [
        button("Rematch", () => this.#rematch(), {
          id: "onward",
          class: "button main",
          disabled: asked,
        }),
        link("Review the game", `#seat=${this.seat.key}&game=${game}`),
        html("p", "aside line", note),
      ],
    ];
  }

  #hintButton() {
    const { question, hinting } = /** @type {Asked} */ (this.#asked);
    const label = hinting ? "Thinking…" : "Hint";
    const attributes = { class: "button quiet ask", "data-key": "Hint" };
    return !question.hint && button(label, () => this.#hint(), attributes);
  }

  #advice() {
    const { question, answer } = /** @type {Asked} */ (this.#asked);
    if (!question.hint) return null;
    const options = question.hint.moves.map(({ action, prob }) => {
      const move = /** @type {Move} */ (question.moves.find((each) => each.action === action));
      const often = html("small", "", `${percent(prob)} of the time`);
      const attributes = {
        class: "button",
        "data-key": action,
        onclick: () => answer.follow(move),
      };
      return html("button", attributes, inShort(move), " ", often);
    });
    const { method, many_equal } = question.hint;
    const title = many_equal ? "Many moves are about equal, such as:" : "The adviser would play:";
    return html("div", "hint", html("p", { title: method }, title), options);
  }

  #notes() {
    const { frame, frames, at } = this.seat;
    const { setting, seat: you, wins, game } = this.#state;
    const seen = (/** @type {number} */ clan) =>
      wins[clan] - Number(!frame.ending && frames.at(-1)?.winners.includes(clan));
    const score = wins.map((_, clan) =>
      html("li", "", clan === you ? "You" : playerName(clan, setting), `: ${seen(clan)} won`),
    );
    return [
      html(
        "section",
        "panel",
        html("h2", "", "To win"),
        html(
          "p",
          "",
          `Collect ${setting.set_to_win} of a kind, or ${setting.backpacks_to_win} backpacks.`,
        ),
        game > 1 && [html("h2", "", `Game ${game}`), html("ul", "score aside", score)],
        html("h2", "", "In the deck"),
        deckList(setting, frame.undrawn),
      ),
      html(
        "section",
        { class: "panel log", tabindex: 0, "aria-label": "So far" },
        html("h2", "", "So far"),
        html("ol", "", logLines(frames.slice(0, at + 1), this.#state)),
      ),
    ];
  }
}

/**
 * @param {Frame[]} frames
 * @param {SeatState} state
 */
function logLines(frames, { setting, seat }) {
  const lines = frames.flatMap(({ told, ending }) => (ending ? [...told, ending] : told));
  const ending = frames.at(-1)?.ending;
  return lines
    .map((line, at) => {
      const attributes = { class: line.startsWith("Round") && "opening", "data-key": at };
      return html("li", attributes, sentence(line, setting, seat, line === ending));
    })
    .reverse();
}

/**
 * Focus the nearest control in a direction.
 * @param {[number, number]} direction
 */
function moveFocus([right, down]) {
  const area = root.querySelector("main") ?? root;
  const controls = [...area.querySelectorAll("button:enabled:not(#skip), a")].filter(
    (each) => each instanceof HTMLElement,
  );
  const centre = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  const from = focused();
  const distance = (/** @type {Element} */ element) => {
    if (!from || !area.contains(from)) return 0;
    const [x, y] = centre(element).map((each, axis) => each - centre(from)[axis]);
    const along = x * right + y * down;
    return along > 5 ? along + 3 * Math.abs(x * down + y * right) : Infinity;
  };
  const [nearest] = controls
    .filter((each) => distance(each) < Infinity)
    .sort((one, other) => distance(one) - distance(other));
  nearest?.focus();
  return Boolean(nearest);
}
