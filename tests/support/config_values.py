"""Hypothesis strategies for arbitrary values in a study file."""

from hypothesis import strategies as st

from rtsearch.definition.dimension import RANGE_KEYS

KEYWORDS = ["all", "min", "astar", "tpe", "evolutionary", "trial", "rest", "octile", "one", ""]
SCALARS = (
    st.booleans() | st.integers(-2, 9) | st.integers() | st.floats() | st.sampled_from(KEYWORDS) | st.text(max_size=3)
)
VALUES = st.recursive(
    SCALARS | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(RANGE_KEYS), inner),
)
