"""A bar chart of the works in which the collection has a rival."""

from html import escape

from .meter import OURS

WIDTH, LABELS, BARS, ROW = 760, 230, 430, 21


def chart(works, duration):
    parts, y = [], 10
    for work in works:
        rows = {name: row["median"] for name, row in work["contenders"].items()}
        if OURS not in rows:
            continue
        y += ROW + 6
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{escape(work["title"])}</text>')
        # An extrapolated loop would flatten all other bars, so it runs off the end.
        measured = [seconds for name, seconds in rows.items() if "loop" not in name or len(rows) == 2]
        for name, seconds in sorted(rows.items(), key=lambda row: row[1]):
            y += ROW
            length = max(2, min(seconds / max(measured), 1) * BARS)
            colour = "#1f6feb" if name == OURS else "#afb8c1"
            note = "\u2192 " if seconds > max(measured) else ""
            parts += [
                f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LABELS}" y="{y - 12}" width="{length:.0f}" height="15" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6:.0f}" y="{y}">{note}{duration(seconds)}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + 16}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])
