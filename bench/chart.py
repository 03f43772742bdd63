"""A bar chart as SVG: a panel for each work, a bar for each system."""

from collections.abc import Iterator, Mapping
from html import escape

from .report import BARE, BROOD, POSTGRES, duration, engine_of

COLUMNS = 3
PANEL_WIDTH, MARGIN, LABEL_WIDTH, LONGEST_BAR, LINE = 310, 16, 78, 160, 19
COLOURS = {BROOD: "#d9822b", BARE: "#c3c9d0", POSTGRES: "#4a7bab"}
PEER_COLOUR = "#7b6aa8"


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def _panel(x: int, y: int, work: str, times: Mapping[str, float]) -> Iterator[str]:
    yield _text(x, y, work, ' font-weight="bold"')
    for line, (system, seconds) in enumerate(times.items(), 1):
        left, base = x + LABEL_WIDTH, y + line * LINE
        width = max(1, LONGEST_BAR * seconds / max(times.values()))
        yield _text(x, base, system)
        yield (
            f'<rect x="{left}" y="{base - 11}" width="{width:.1f}" height="14" '
            f'fill="{COLOURS.get(system, PEER_COLOUR)}"/>'
        )
        yield _text(left + width + 5, base, duration(seconds))


def _shown(times: Mapping[str, float]) -> dict[str, float]:
    """Brood first and our engine last. The peers' engines are left to the table."""
    hidden = set(map(engine_of, times))
    order = sorted(times, key=lambda system: (system != BROOD, system == BARE))
    return {system: times[system] for system in order if system not in hidden}


def draw(works: Mapping[str, Mapping[str, float]], caption: str) -> str:
    """Each panel has a scale of its own."""
    panels = {work: _shown(times) for work, times in works.items()}
    panel_height = (2 + max(map(len, panels.values()), default=0)) * LINE
    width = COLUMNS * PANEL_WIDTH + MARGIN
    height = -(-len(panels) // COLUMNS) * panel_height + 3 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for n, (work, times) in enumerate(panels.items()):
        x, y = MARGIN + n % COLUMNS * PANEL_WIDTH, 2 * MARGIN + n // COLUMNS * panel_height
        parts += _panel(x, y, work, times)
    parts.append(_text(MARGIN, height - MARGIN, caption, ' fill="#59636e" font-size="11"'))
    return "\n".join([*parts, "</svg>\n"])
