"""A geometric check of the text in a figure."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def find_layout_faults(figure, monkeypatch):
    """Return each drawn text that leaves the figure, and each pair of unrotated texts that overlap."""
    boxes, draw_text = {}, Text.draw

    def record_text(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer).padded(-1)
        draw_text(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record_text)
        FigureCanvasAgg(figure).draw()
    faults = [text.get_text() for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4]
    upright = [text for text in boxes if text.get_rotation() % 90 == 0]
    return faults + [(a.get_text(), b.get_text()) for a, b in combinations(upright, 2) if boxes[a].overlaps(boxes[b])]
