// The JSON that the server sends. A pile of treasures is a count for each type.

/**
 * @typedef {object} Setting What stays the same throughout a game.
 * @property {number} players
 * @property {string[] | null} names
 * @property {{name: string, count: number, paws: number, art: string}[]} treasures
 * @property {number} backpacks_to_win
 * @property {number} set_to_win
 */

/**
 * @typedef {object} Card
 * @property {"unplaced" | "face_down" | "face_up" | "taken_back"} status
 * @property {number | null} value
 * @property {"wins" | "tie" | "beaten" | null} fate
 * @property {{by: number, named: number} | null} guess
 */

/**
 * @typedef {object} Frame The table at one moment.
 * @property {number} round
 * @property {"extra" | "placement" | "guessing" | "resolution" | "over"} phase
 * @property {number} first
 * @property {number | null} mover
 * @property {number[]} undrawn
 * @property {number | null} extra
 * @property {{treasures: number[], result: Result | null}[]} rows
 * @property {{cards: Card[], backpacks: number | null, collection: number[]}[]} clans
 * @property {{clan: number | null, row: number} | null} latest Where the last move was made.
 * @property {string[]} told What has just happened.
 * @property {string | null} ending
 * @property {number[]} winners
 */

/** @typedef {{winner: number | null, verdict: string, reason: string}} Result */

/**
 * @typedef {object} Move
 * @property {number} action
 * @property {"AddExtra" | "Place" | "Guess" | "Reveal"} kind
 * @property {number} [row]
 * @property {number} [clan]
 * @property {number} [value]
 * @property {number[]} [values]
 */

/** @typedef {{method: string, moves: {action: number, prob: number}[], many_equal: boolean}} Hint */
/** @typedef {{turn: number, moves: Move[], hint: Hint | null, shown: boolean}} Question */

/**
 * @typedef {object} SeatState
 * @property {number} version
 * @property {number} seat
 * @property {number} game Counted from 1 at this table.
 * @property {Setting} setting
 * @property {string[]} rules
 * @property {number[]} people
 * @property {number[]} wins
 * @property {number} start The number of frames that come before `frames`.
 * @property {Frame[]} frames
 * @property {number[]} awaited
 * @property {Question | null} question
 * @property {Move | null} chosen A placement that waits for those before it.
 * @property {number[]} rematch The people who have asked for one.
 * @property {string | null} trouble
 * @property {boolean} preparing Whether the server is compiling its policies.
 */

/**
 * @typedef {object} Offer
 * @property {string[]} policies
 * @property {Record<string, number[]>} player_counts Those at which each policy plays.
 * @property {boolean} recording
 * @property {number} max_name
 * @property {{setting: Setting, introduction: string, rules: string[]}[]} sizes
 */

/**
 * @typedef {object} Entry One line in a list of games.
 * @property {number} number
 * @property {string[]} players Their names, or else their seats' numbers.
 * @property {boolean} named
 * @property {string[]} lost
 * @property {string} ending
 * @property {number[]} winners
 * @property {number} rounds
 */

/**
 * @typedef {object} GameList
 * @property {Entry[]} entries
 * @property {string[]} policies
 * @property {Record<string, number[]>} [player_counts]
 * @property {boolean} [preparing]
 */

/**
 * @typedef {Move & {
 *   frame: number, seat: number, words: string,
 *   human: {seconds: number | null, hint: boolean} | null
 * }} PlayedMove `frame` is the one before it.
 */

/** @typedef {{setting: Setting, frames: Frame[], moves: PlayedMove[]}} RecordedGame */
/** @typedef {{action: number, words: string, prob: number}} Option */

/**
 * @typedef {object} MoveReview
 * @property {number} index
 * @property {number} seat
 * @property {Option} played
 * @property {Option[]} best
 * @property {boolean} many_equal
 * @property {{clan: number, row: number, chances: number[]}[]} beliefs
 * @property {number | null} value
 * @property {number} cost
 * @property {number} margin
 * @property {"costly" | "uncertain" | "harmless"} verdict
 */

/**
 * @typedef {object} Review
 * @property {MoveReview[]} moves
 * @property {number[][]} curve By move, then seat.
 * @property {Record<string, string>} sources
 */

/**
 * @typedef {object} Library Where the viewer gets its games: a server, or its own file.
 * @property {GameList} gameList
 * @property {(number: number) => Promise<RecordedGame>} game
 * @property {(number: number, policy: string) => Promise<Review>} review
 * @property {{view: string, whose: string, step: string, game?: string}} start It stands for what
 *   the address leaves out.
 * @property {() => Node | null} exit The link that leads out of the viewer.
 */

export {};
