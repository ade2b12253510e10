import json

import pytest

import blocks


def test_algorithms_lists_names_with_their_notation(cli):
    rows = json.loads(cli("algorithms", "--format", "json").stdout)
    notation = {row["name"]: row["algorithm"] for row in rows}
    assert notation["RTA*"] == "second(c+h)"
    assert notation["wLSS-LRTA*(n,wc)"] == "min(wc*c+h)+astar(n)+dijkstra"


def test_blocks_lists_and_describes_every_parameter_and_block(cli):
    rows = json.loads(cli("blocks", "--format", "json").stdout)
    assert {row["parameter"] for row in rows} == set(blocks.get_parameters())
    assert {"median", "astar", "dijkstra", "boundary"} <= {row["values"] for row in rows}
    assert all(row["meaning"] for row in rows)


def test_explain_states_only_the_blocks_in_use(cli):
    lrta_text, weighted_text = cli("explain", "LRTA").stdout, cli("explain", "2*max_0.5(3*c+h)+da+E").stdout
    assert lrta_text.startswith("LRTA* = min(c+h)")
    assert "V = the least of c + h over options" in lrta_text
    assert "V = 2 * the greatest of 3 * c + h over beam" in weighted_text
    for word in ("beam", "preferred", "remove s"):
        assert word in weighted_text
        assert word not in lrta_text


def test_explain_states_the_lookahead(cli):
    text = cli("explain", "min(4*c+h)+greedy(8)+rtaa").stdout
    assert "repeat 8 times" in text
    assert "state of least h," in text
    assert "V - 4 * g(u)" in text


def test_explain_suggests_correction_for_unknown_block(cli):
    result = cli("explain", "meidan(c+h)")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "did you mean 'median'" in result.stderr


@pytest.mark.parametrize("command", [["evaluate"], ["show"], ["data", "export"]])
def test_seed_option_has_help_text_and_range(cli, command):
    assert "For the sample and for random ties." in " ".join(cli(*command, "--help").stdout.split())
    for seed in (-1, 2**63):
        assert "Invalid value for '--seed'" in cli(*command, "--seed", seed).stderr
