"""Registration of user-defined blocks."""

import pytest

import blocks
from blocks import Algorithm, InputError, Parameter, parse


def test_registered_block_has_notation_and_parameters():
    @blocks.lop(fraction=Parameter(0.5, low=0, high=1))
    def soft_min(values, fraction):
        """Interpolates between the minimum and the maximum."""

    algorithm = parse("2soft_min_0(3c+h,0.25)+E")
    assert str(algorithm) == "2*soft_min_0(3*c+h,fraction=0.25)+E"  # at b = 0 a user's lop may still matter
    assert algorithm == Algorithm.of(
        {"w": 2, "lop": "soft_min", "b": 0, "wc": 3, "soft_min.fraction": 0.25, "expendable": True}
    )
    assert algorithm.get_block_arguments("lop") == (0.25,)
    assert "Interpolates between the minimum and the maximum." in blocks.explain_algorithm(algorithm)
    assert "soft_min.fraction" not in parse("LRTA*").parameters


def test_editing_a_block_changes_the_fingerprint_of_its_algorithms_only(tmp_path):
    plugin_path = tmp_path / "mine.py"
    versions = []
    for value in (1, 2):
        plugin_path.write_text(f"import blocks\n@blocks.lop\ndef mine(values): return {value}.0\n")
        blocks.load_plugin(plugin_path)
        versions += [parse("mine(c+h)"), parse("LRTA*")]
    assert len({algorithm.fingerprint for algorithm in versions}) == 3
    with pytest.raises(InputError, match="plugin that has changed"):
        blocks.explain_algorithm(versions[0])


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"name": "min"}, "built in"),
        ({"name": "astar"}, "built in"),
        ({"name": "da"}, "built in"),
        ({"name": "top_3"}, "cannot be written"),
        ({"name": "mine", "fraction": 0.5}, "must be a Parameter"),
        ({"name": "mine", "fraction": Parameter(2.0, high=1)}, "mine.fraction must be a number up to 1"),
        ({"name": "mine", "part": Parameter(0.5)}, "last arguments"),
    ],
)
def test_invalid_declaration_is_rejected(declaration, message):
    with pytest.raises(InputError, match=message):
        blocks.lop(**declaration)(lambda values, fraction: 0.0)
