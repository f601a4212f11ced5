"""Renders with timed changes."""


def play(wj, nodes, events, x):
    """`events` are (seconds, address, value)."""
    (wj.folder / "events.csv").write_text("".join(f"{at},{address},{value}\n" for at, address, value in events))
    return wj.render(nodes, x, "--events", "events.csv")
