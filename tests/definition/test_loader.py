import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rtsearch
from blocks import InputError
from rtsearch.definition import loader
from rtsearch.definition.schema import ProblemsTable, SearchTable, ValidationTable
from rtsearch.definition.space import Space
from support.config_values import VALUES

STUDY = """title = "Café"
[problems]
from = "obstacles(size=16,density=0.2,count=20)"
[space]
w = [1, 2]
[search]
sample = 5
"""


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("serch.sample=3", "unknown key 'serch'; did you mean 'search'?"),
        ("search.trails=3", "search: unknown key 'trails'; did you mean 'trials'?"),
        ("search.sample=0", 'search.sample: must be a number of problems or "all"'),
        ("search.method=anneal", "search.method: must be 'tabulated'"),
        ("search.objective=subopt", "did you mean 'suboptimality'?"),
        ("search.constraints.speed=3", "search.constraints: unknown metric 'speed'"),
        ("problems.cutoff=nan", "problems.cutoff"),
        ("problems.from=dao2", "dao2"),
        ("space.expandable=true", "space: unknown key 'expandable'; did you mean 'expendable'?"),
        ("space.w={low=3,high=2,points=2}", "space.w: low must be at most high (2.0), got 3.0"),
        ("space.w={low=1,hihg=2}", "did you mean 'high'?"),
        ("space.w={low=1,high=2}", "a tabulated search needs points or step"),
        ("space.b=[0.5,2]", "space.b: b must be a number from 0 up to 1, got 2"),
        ("space.n=[0,4]", "space.n: n must be an integer from 1"),
        ("space={n=4,commit='one',lop='max'}", "commit=one requires astar, min"),
        ("space={lookahead='none',n=4}", "space.n: it applies to none of the algorithms"),
        (
            "space={w={low=1,high=9,points=999},wc={low=1,high=9,points=999},da=[true,false]}",
            "at most 1,000,000 points, got 1,996,002",
        ),
        ("search={racing=true,objective=['cost','moves']}", "racing needs a single objective"),
        ("search={racing=true,method='nsga2'}", 'racing must be false with method = "nsga2"'),
        ("search={racing=true,resample='trial'}", 'resample cannot be "trial"'),
        ("search={method='evolutionary',objective=['cost','moves']}", "needs a single objective"),
        ("search={method='evolutionary',generations=20001}", "at most 1,000,000, got 1,000,050"),
        ("search.objective=['cost','cost']", "objective must not repeat a metric"),
        ("search.start=LRTA*", "start and start_from must not be set"),
        ("search={method='random',start='RTA*'}", "is not in the space"),
        ("validation.against=LRTAA", "validation.against: algorithm 'LRTAA'"),
        ("title.x=1", "cannot set title.x"),
    ],
)
def test_invalid_setting_prints_one_error_and_creates_no_file(cli, tmp_path, setting, message):
    (tmp_path / "s.toml").write_text(STUDY, encoding="utf-8")
    result = cli("run", "s.toml", "--set", setting)
    assert result.exit_code == 2
    assert message in result.stderr
    assert len([line for line in result.stderr.splitlines() if not line.startswith(" ")]) == 1  # a caret is indented
    assert [path.name for path in tmp_path.iterdir()] == ["s.toml"]


def test_byte_order_mark_and_crlf_are_accepted(tmp_path):
    (tmp_path / "a.toml").write_text(STUDY, encoding="utf-8")
    (tmp_path / "é b.toml").write_text(STUDY.rstrip(), encoding="utf-8-sig", newline="\r\n")
    assert (
        loader.read_definition(tmp_path / "é b.toml", {"name": "a"})[0]
        == loader.read_definition(tmp_path / "a.toml")[0]
    )


def test_windows_path_in_double_quotes_gets_a_hint(tmp_path):
    (tmp_path / "a.toml").write_text('[problems]\nfrom = "C:\\maps\\dao"\n')
    with pytest.raises(InputError, match=r"line 2.*single quotes"):
        loader.read_definition(tmp_path / "a.toml")


def test_override_values_are_parsed_as_toml_or_string():
    settings = ["seed=2", "name=2024", "search.sample=all", "validation.on=[]", "title=a=b"]
    expected = {"seed": 2, "name": "2024", "search.sample": "all", "validation.on": [], "title": "a=b"}
    assert loader.parse_overrides(settings) == expected


def test_override_applies_to_every_group_and_family():
    table = {"problems": [{"name": "a"}, {"name": "b"}], "spaces": {"x": {"n": 1}, "y": {"boundary.slack": 1}}}
    changed = loader.apply_overrides(table, {"problems.cutoff": 9, "spaces.*.n": 8, "spaces.y.boundary.slack": 2})
    assert [group["cutoff"] for group in changed["problems"]] == [9, 9]
    assert changed["spaces"] == {"x": {"n": 8}, "y": {"boundary.slack": 2, "n": 8}}


@pytest.mark.parametrize("name", loader.list_bundled_studies())
def test_bundled_studies_are_valid(name):
    definition, _ = loader.read_definition(name)
    for table in definition.families.values():
        Space(table).validate_by_sampling()


def test_new_writes_a_runnable_study_and_never_overwrites(cli):
    assert cli("new", "mine").exit_code == 0
    assert "exists already" in cli("new", "mine.toml").stderr
    small_settings = [
        "search.trials=8",
        "search.sample=10",
        "validation.sample=20",
        "problems.from=maze(size=11,count=60)",
    ]
    result = cli("run", "mine", "--format", "json", *(f"--set={setting}" for setting in small_settings))
    assert json.loads(result.stdout)[0]["role"] == "winner"


KEYS = ["name", "title", "seed", "plugins", "problems", "space", "spaces", "spaces.a", "search", "problems.from"] + [
    f"{name}.{key}"
    for name, table in {"problems": ProblemsTable, "search": SearchTable, "validation": ValidationTable}.items()
    for key in table.model_fields
]


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_arbitrary_keys_give_a_definition_or_input_error(overrides):
    try:
        definition, _ = loader.read_definition("quickstart", overrides)
    except InputError:
        return
    assert loader.parse_definition(definition.to_dict(), "again").to_dict().keys() == definition.to_dict().keys()
    assert definition.search.batch_size >= 1


@given(st.integers(0, len(STUDY)), st.binary(max_size=4))
def test_arbitrary_bytes_give_a_definition_or_input_error(tmp_path_factory, offset, inserted_bytes):
    path = tmp_path_factory.getbasetemp() / "noisy.toml"
    path.write_bytes(STUDY.encode()[:offset] + inserted_bytes + STUDY.encode()[offset:])
    try:
        assert loader.read_definition(path)[0].name == "noisy"
    except InputError as error:
        assert str(path) in str(error)


def test_quoted_numbers_and_no_break_spaces_are_accepted(tmp_path):
    path = tmp_path / "typed.toml"
    path.write_text(
        'name = "2024"\ntitle\xa0=\xa0"a\xa0b"  # it\'s\n[problems]\n\xa0from = "maps"\nper_map = "7"\n'
        '[space]\nw = ["1", "1.5"]\nwc = { low = "1", high = "2" }\n'
        '[search]\nsample = "50"\nconstraints = { moves = "1e3" }\n',
        "utf-8",
    )
    definition, _ = loader.read_definition(path)
    assert (definition.name, definition.title, definition.problems[0].per_map) == ("2024", "a\xa0b", 7)
    assert (definition.search.sample, definition.search.constraints) == (50, {"moves": 1000})
    dimensions = Space(definition.space).dimensions
    assert dimensions["w"].values == (1, 1.5) and dimensions["wc"].high == 2


def test_bundled_study_reads_its_packaged_file_unless_the_source_is_overridden(cli, tmp_path):
    (tmp_path / "mine.txt").write_text("1 0 2 3 4 5 6 7 8 9 10 11 12 13 14 15 1\n")
    assert cli("new", "copy", "--from", "fifteen-puzzles").exit_code == 0
    for name, overrides, expected_count in (
        ("fifteen-puzzles", {}, 500),
        ("copy.toml", {}, 500),
        ("fifteen-puzzles", {"problems.from": "tiles(file=mine.txt)"}, 1),
    ):
        study = rtsearch.Study.from_file(name, overrides=overrides)
        assert len(rtsearch.load_problems(study.definition.problems[0].sources, base=study.base)) == expected_count
