// The rules, as the server tells them, with a picture of the one that surprises people.

/** @import { Setting } from "./types.js" */
import { deckList, explorer, plainCard } from "./board.js";
import { button, html, icon } from "./dom.js";

export function tieExample() {
  const cards = [
    plainCard("face_up", 5, "tie"),
    plainCard("face_up", 5, "tie"),
    plainCard("face_up", 2, "wins"),
  ];
  return html(
    "figure",
    "example",
    html(
      "div",
      "",
      icon("amber"),
      cards.map((card, clan) => explorer(card, clan, cards.length)),
    ),
    html("figcaption", "", "The 5s cancel, so the 2 takes the amber."),
  );
}

/**
 * @param {string[]} paragraphs Each may begin with its title, such as "2. Placing."
 * @param {Setting} setting
 */
export function showRules(paragraphs, setting) {
  const parts = paragraphs.map((text) => {
    const title = /^(\d\. )?\w+\./.exec(text)?.[0] ?? "";
    return html("p", "", html("b", "", title), text.slice(title.length));
  });
  const close = button("Close", () => dialog.close());
  const dialog = html(
    "dialog",
    { "aria-label": "How to play", onclose: () => dialog.remove() },
    html("header", "", html("h2", "", "How to play"), close),
    parts.slice(0, 4),
    tieExample(),
    parts.slice(4),
    html("h3", "", "On the table"),
    html(
      "p",
      "",
      icon("flame"),
      " The flame marks the round's first player. A bubble such as 3? shows the value that was " +
        "named for a card, in the guesser's colour. A card that is out was guessed right. Under " +
        "each clan's name are its backpacks and its treasures.",
    ),
    html("h3", "", "The deck"),
    deckList(
      setting,
      setting.treasures.map(({ count }) => count),
    ),
    html("h3", "keys", "Keys"),
    html(
      "p",
      "keys",
      "Type a row's number to choose it, and your explorers' values to place them. For a guess, " +
        "type the clan, the row and the value. The arrows move about, Backspace undoes, Escape " +
        "starts again, Space skips a wait and Enter goes on. H gives a hint, and ? shows this page.",
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
