// One recorded game, step by step, with what a policy makes of the move to come.

/** @import { Entry, Library, MoveReview, PlayedMove, RecordedGame, Review } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { addressed, amend } from "./address.js";
import { policiesFor, PREPARING } from "./api.js";
import { board, deckList, sentence } from "./board.js";
import { beliefBars, beliefTable, probsList, winCurve } from "./charts.js";
import { costFigure, costList } from "./costs.js";
import { button, fieldOf, html, menu, onKeys, percent, reason, redraw, topBar } from "./dom.js";
import { shortName } from "./names.js";
import { playerOptions, seatsOf } from "./players.js";

/** @type {Record<string, string>} */
const FIGURES = {
  probs: "Moves",
  beliefs: "Beliefs",
  value: "Estimate",
  curve: "Curve",
  cost: "Costs",
  margin: "Margins",
  verdict: "Verdicts",
};

/** All that the person chooses here is kept in the address. */
export class ReviewScreen {
  /** @type {Review | null} */
  #review = null;
  #failure = "";

  /**
   * @param {RecordedGame} game
   * @param {Entry} entry
   * @param {Library} library
   * @param {() => Child} heading
   * @param {AbortSignal} signal
   */
  constructor(game, entry, library, heading, signal) {
    this.game = game;
    this.entry = entry;
    this.library = library;
    this.heading = heading;
    this.signal = signal;
  }

  show() {
    document.title = `Game ${this.entry.number} · Clans`;
    onKeys(this.signal, (key) => this.#press(key));
    this.#analyse();
  }

  /** @param {"view" | "whose" | "step"} field */
  #chosen(field) {
    return addressed(field) ?? this.library.start[field];
  }

  /** The frame on show. */
  get #at() {
    const [step, count] = [this.#chosen("step"), this.game.frames.length];
    return (step === "end" ? count : Math.max(1, Math.min(parseInt(step) || 1, count))) - 1;
  }

  /** The reviewing policy, or "" for none. */
  get #policy() {
    const policies = policiesFor(this.library.gameList, this.entry.players.length);
    return [...policies, ""].find((each) => each === addressed("policy")) ?? policies[0] ?? "";
  }

  /** The clans whose secrets the viewpoint may see. A player who is not here sees none. */
  get #privy() {
    const view = this.#chosen("view");
    return view === "all"
      ? [...this.game.frames[0].clans.keys()]
      : seatsOf(view, this.entry).slice(0, 1);
  }

  /**
   * @param {"view" | "policy" | "whose"} field
   * @param {string} value
   */
  #choose(field, value) {
    amend({ [field]: value });
    return field === "policy" ? this.#analyse() : this.#draw();
  }

  async #analyse() {
    const policy = this.#policy;
    [this.#review, this.#failure] = [null, ""];
    this.#draw();
    if (!policy) return;
    let [review, failure] = [/** @type {Review | null} */ (null), ""];
    try {
      review = await this.library.review(this.entry.number, policy);
    } catch (error) {
      failure = reason(error);
    }
    if (policy !== this.#policy) return;
    [this.#review, this.#failure] = [review, failure];
    this.#draw();
  }

  /** @param {string} key */
  #press(key) {
    const { frames } = this.game;
    const openings = frames.flatMap(({ round }, at) =>
      round === frames[at - 1]?.round ? [] : [at],
    );
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: this.#at - 1,
      ArrowRight: this.#at + 1,
      ArrowUp: openings.findLast((at) => at < this.#at) ?? 0,
      ArrowDown: openings.find((at) => at > this.#at) ?? Infinity,
      Home: 0,
      End: Infinity,
    };
    if (key in targets) this.#go(targets[key]);
    return key in targets;
  }

  /**
   * @param {number} frame
   * @param {Event} [click] Its control stays under the pointer, though the table above is resized.
   */
  #go(frame, click) {
    const top = () => (click ? fieldOf(click).getBoundingClientRect().top : 0);
    const before = top();
    amend({ step: Math.max(0, Math.min(frame, this.game.frames.length - 1)) + 1 });
    this.#draw();
    if (click) scrollBy(0, top() - before);
  }

  #draw() {
    if (this.signal.aborted) return;
    const { frames, setting, moves } = this.game;
    const [frame, privy] = [frames[this.#at], this.#privy];
    const index = moves.findIndex((move) => move.frame === this.#at);
    const move = moves[index];
    const reviewed = move && privy.includes(move.seat) ? this.#review?.moves[index] : undefined;
    const known = (/** @type {number} */ clan, /** @type {number} */ row) => {
      const card = frame.clans[clan].cards[row];
      return card.status === "face_down" && !privy.includes(clan) ? { ...card, value: null } : card;
    };
    const table = board(frame, setting, {
      you: null,
      isActive: (clan) => clan === frame.mover,
      slot(clan, row) {
        const card = known(clan, row);
        const belief = reviewed?.beliefs.find((each) => each.clan === clan && each.row === row);
        const selected =
          move?.row === row && clan === (move.kind === "Reveal" ? move.seat : move.clan);
        return { card, selected, note: belief && beliefBars(belief.chances, card.value) };
      },
    });
    const panels = [
      this.#policy && !this.#review && this.#progress(),
      this.#review && this.#costs(this.#review), // above all that a step resizes
      move && this.#nextMove(move, reviewed),
      Boolean(reviewed?.beliefs.length) &&
        html(
          "section",
          { class: "panel", "data-key": "beliefs" },
          html("h2", "", `Beliefs from clan ${move.seat}'s seat`),
          beliefTable(reviewed?.beliefs ?? [], setting, (clan, row) => known(clan, row).value),
        ),
      html("section", "panel", html("h2", "", "In the deck"), deckList(setting, frame.undrawn)),
      this.#review && sources(this.#review),
    ];
    redraw(
      this.#tools(),
      html(
        "div",
        "split reviewing",
        html("main", "", this.#stepper(), table, this.#review && this.#curve(this.#review)),
        html("aside", { tabindex: 0 }, panels),
      ),
    );
  }

  #tools() {
    const policies = policiesFor(this.library.gameList, this.entry.players.length);
    const offered = policies.map(
      (policy) => /** @type {[string, string]} */ ([policy, shortName(policy, policies)]),
    );
    const players = playerOptions(this.entry);
    const view =
      this.#chosen("view") === "all" ? "all" : (players[this.#privy[0]]?.[0] ?? "public");
    return topBar(
      this.heading(),
      menu(
        "Viewpoint",
        [["all", "Every card"], ["public", "An onlooker"], ...players],
        view,
        (value) => this.#choose("view", value),
      ),
      policies.length > 0 &&
        menu("Policy", [...offered, ["", "None"]], this.#policy, (value) =>
          this.#choose("policy", value),
        ),
      this.library.exit(),
    );
  }

  #progress() {
    const parts = this.#failure
      ? [html("p", { role: "alert" }, this.#failure), button("Try again", () => this.#analyse())]
      : [
          html("p", { role: "status" }, `Going through the game with ${this.#policy}…`),
          this.library.gameList.preparing && html("p", "", PREPARING),
        ];
    return html("section", { class: "panel aside", "data-key": "progress" }, parts);
  }

  #stepper() {
    const { frames, setting } = this.game;
    const { told, ending, phase, extra } = frames[this.#at];
    const last = frames.length - 1;
    const lines = [
      ...(phase === "resolution" && !ending
        ? ["The rows are resolved."]
        : phase === "resolution"
          ? []
          : told),
      extra !== null && `The extra treasure is ${setting.treasures[extra].name}.`,
      !ending && this.#at === last && "The game goes no further.",
    ];
    const steps = [
      ["«", "ArrowUp", "Previous round"],
      ["‹", "ArrowLeft", "Back"],
      ["›", "ArrowRight", "Forward"],
      ["»", "ArrowDown", "Next round"],
    ].map(([sign, key, label], at) => {
      const disabled = this.#at === (at < 2 ? 0 : last);
      return button(sign, () => this.#press(key), { "aria-label": label, title: label, disabled });
    });
    const caption = html(
      "p",
      "caption",
      sentence(lines.filter(Boolean).join(" "), setting, null),
      ending ? sentence(` ${ending}`, setting, null, true) : null,
    );
    const place = html("small", "aside", `${this.#at + 1} of ${frames.length}`);
    return html("div", "stepper", html("div", "steps", steps), caption, place);
  }

  /** @param {Review} review */
  #curve(review) {
    const { frames, moves } = this.game;
    const last = frames.length - 1;
    const costly = review.moves.filter(
      ({ seat, verdict }) => verdict === "costly" && this.#privy.includes(seat),
    );
    const played = moves.filter((move) => move.frame < this.#at).length;
    return winCurve(this.game, review.curve, {
      step: this.#at === last ? review.curve.length - 1 : played, // a forfeit is no move
      marked: costly.map(({ index }) => index),
      go: (step, click) => this.#go(moves[step]?.frame ?? last, click),
    });
  }

  /**
   * @param {PlayedMove} move
   * @param {MoveReview | undefined} reviewed
   */
  #nextMove({ seat, kind, words, human }, reviewed) {
    const { setting } = this.game;
    const secret = kind === "Place" && !this.#privy.includes(seat);
    const time = human?.seconds === null ? "an unknown time" : `${human?.seconds.toFixed(1)} s`;
    const took = human && `A person took ${time}, ${human.hint ? "after a hint" : "with no hint"}.`;
    return html(
      "section",
      { class: "panel next", "data-key": "next" },
      html("h2", "", "The next move"),
      html(
        "p",
        "",
        sentence(`Clan ${seat} will ${secret ? "place in secret" : words}.`, setting, null),
      ),
      took && html("p", "aside", took),
      reviewed && [
        html("p", "aside", "Its cost: ", costFigure(reviewed)),
        html("h2", "", "What ", html("bdi", "", this.#policy), " would play"),
        probsList(reviewed),
        reviewed.many_equal && html("p", "aside", "Many other moves are about equally likely."),
        reviewed.value !== null &&
          html("p", "aside", `It puts this seat's chance to win at ${percent(reviewed.value)}.`),
        html("p", "aside", "Good play is mixed, so an unlikely move need not be a mistake."),
      ],
      this.#review &&
        !reviewed &&
        html("p", "aside", "The policy's view of it would give away that clan's cards."),
    );
  }

  /** @param {Review} review */
  #costs(review) {
    const [whose, players] = [this.#chosen("whose"), playerOptions(this.entry)];
    const seats = whose ? seatsOf(whose, this.entry) : [...players.keys()];
    const shown = seats.filter((seat) => this.#privy.includes(seat));
    const name = whose.replace(/^\d:/, "");
    const chosen = whose && seats.length === 1 ? players[seats[0]][0] : whose;
    if (whose && seats.length !== 1) players.push([whose, seats.length ? `Every ${name}` : name]);
    const none = seats.length
      ? "They are hidden from this viewpoint."
      : "They are not in this game.";
    return html(
      "section",
      { class: "panel costs", "data-key": "costs" },
      html("h2", "", "What the moves cost"),
      menu("Whose", [["", "Anyone's"], ...players], chosen, (value) =>
        this.#choose("whose", value),
      ),
      shown.length
        ? costList(this.game, review, { seats: shown, at: this.#at, go: this.#go.bind(this) })
        : html("p", "aside", none),
    );
  }
}

/** @param {Review} review */
function sources(review) {
  const lines = Object.entries(review.sources).map(([figure, source]) =>
    html("p", "aside", html("b", "", `${FIGURES[figure] ?? figure}: `), `${source}.`),
  );
  return html("details", "panel", html("summary", "", "Where the figures come from"), lines);
}
