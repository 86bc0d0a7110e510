"""A view as plain text."""

from clans_env.view import View


def table_text(view: View) -> str:
    lines = [f"Round {view.round}, {view.phase.name.lower()}"]
    for row, pile in enumerate(view.rows):
        cards = " ".join(str(clan[row].value or "?") for clan in view.cards)
        names = [name for name, n in zip(view.deck.names, pile, strict=True) for _ in range(n)]
        lines.append(f"Row {row}: {cards}  {', '.join(names)}")
    return "\n".join(lines)
