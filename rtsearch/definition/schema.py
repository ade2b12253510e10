"""The schema of a study file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

import blocks
from blocks.errors import format_suggestion
from rtsearch.definition.methods import METHODS, Method, Resampling

MAX_TRIALS = 1_000_000
"""The limit for one family in one repeat, and therefore also for the size of a tabulated space."""


BUDGET_KEYS = {"trials", "generations", "time_limit", "move_limit"}
"""The keys of [search] that may change between runs of a study."""
BUILTIN_SET_NAMES = ("rest", "fresh", "maps")
PLAIN_SPACE_LABEL_KEY = "space"
"""The key of [labels] for the only family of a plain [space] table."""


def _wrap_string(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _validate_printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"must contain only printable characters, got {text!r}")
    return text


def _validate_sample_size(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError(f'must be a number of problems or "all", got {value!r}')
    return value


def _validate_method(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"must be {' or '.join(map(repr, METHODS))}, got {name!r:.80}")
    return name


def _get_method(values: dict[str, Any]) -> Method:
    return METHODS[values["method"]]


StringList = Annotated[list[str], BeforeValidator(_wrap_string)]
Name = Annotated[str, Field(max_length=120), AfterValidator(_validate_printable)]
Count = Annotated[int, Field(ge=1, lt=2**62)]
SampleSize = Annotated[int | Literal["all"], BeforeValidator(_validate_sample_size)]
Cutoff = Annotated[float, Field(ge=1)]


class ConfigModel(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, table: object) -> object:
        known_keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known_keys:
                raise ValueError(f"unknown key {key!r}; {format_suggestion(str(key), known_keys)}")
        return table


class ProblemsTable(ConfigModel):
    name: Name = ""
    sources: StringList = Field(alias="from", min_length=1)
    moves: Literal["octile", "octile-cut", "cardinal"] = "octile"
    terrain: Literal["known", "unknown"] = "known"
    maps: StringList | None = None
    per_map: Count | None = None
    longest: Count | None = None
    cutoff: Cutoff | None = None
    max_moves: Count | None = None
    expansions_per_move: float | None = Field(default=None, ge=1, allow_inf_nan=False)
    runs: int = Field(default=1, ge=1, lt=2**31)
    converge: bool = False
    goal_period: int | None = Field(default=None, ge=2, lt=2**31)
    exclude_families: StringList = []


class SearchTable(ConfigModel):
    method: Annotated[str, AfterValidator(_validate_method)] = "tabulated"
    sample: SampleSize = Field(default_factory=lambda values: _get_method(values).default_sample_size)
    resample: Resampling | None = None
    trials: int = Field(default_factory=lambda values: _get_method(values).default_trial_count, ge=1, le=MAX_TRIALS)
    population: int = Field(default=50, ge=2, le=10_000)
    generations: int = Field(default=20, ge=1)
    mutation: float = Field(default=0.1, ge=0, le=1)
    objective: StringList = Field(default=["suboptimality"], min_length=1)
    constraints: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    racing: bool = False
    timing: bool = False
    repeats: int = Field(default=1, ge=1, le=1000)
    batch: int | None = Field(default=None, ge=1, le=10_000)
    time_limit: float | None = Field(default=None, gt=0)
    move_limit: float | None = Field(default=None, gt=0)
    start: StringList = []
    start_from: str | None = None
    cutoff: Cutoff = 1000.0
    max_moves: Count | None = None

    @property
    def method_spec(self) -> Method:
        return METHODS[self.method]

    @property
    def resampling(self) -> Resampling:
        return self.resample or self.method_spec.default_resampling

    @property
    def batch_size(self) -> int:
        """The number of trials proposed together. It is independent of the worker count, and so are the results."""
        if "population" in self.method_spec.keys:
            return self.population
        return self.batch or self.method_spec.default_batch_size or (128 if self.racing else 64)

    @property
    def survivor_count(self) -> int | None:
        """The number of algorithms that each batch passes on to the next, or None if the method has no survivors."""
        return self.population // 2 if self.method_spec.reevaluates_survivors else None

    @property
    def max_trials(self) -> int:
        """The trial budget of a non-exhaustive method. A time or move limit replaces the default budget."""
        key = "generations" if "generations" in self.method_spec.keys else "trials"
        if (self.time_limit or self.move_limit) and key not in self.model_fields_set:
            return MAX_TRIALS
        return self.population * self.generations if key == "generations" else self.trials

    @property
    def is_open_ended(self) -> bool:
        """Whether the number of trials is unknown until the search ends."""
        return not self.method_spec.is_exhaustive and self.max_trials == MAX_TRIALS

    @property
    def unused_keys(self) -> set[str]:
        """The method-specific keys that this method does not read."""
        return {key for method in METHODS.values() for key in method.keys} - set(self.method_spec.keys)

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        method, setting = self.method_spec, f'method = "{self.method}"'
        if len(set(self.objective)) < len(self.objective):
            raise ValueError(f"objective must not repeat a metric, got {self.objective}")
        if self.racing and len(self.objective) > 1:
            raise ValueError(f"racing needs a single objective, got {self.objective}")
        if self.racing and not method.supports_racing:
            raise ValueError(f"racing must be false with {setting}")
        if self.racing and self.resampling == "trial":
            raise ValueError('racing compares algorithms on the same problems, so resample cannot be "trial"')
        if method.grows_samples and self.resampling != "generation":
            raise ValueError(f'resample must be "generation" with {setting}, got {self.resample!r}')
        if len(self.objective) > 1 and not method.supports_multiple_objectives:
            raise ValueError(f'{setting} needs a single objective, got {self.objective}; use "nsga2" for several')
        if method.is_exhaustive and (self.start or self.start_from):
            raise ValueError(f"{setting} evaluates every point, so start and start_from must not be set")
        if "generations" in method.keys and (trial_count := self.population * self.generations) > MAX_TRIALS:
            raise ValueError(f"population times generations must be at most {MAX_TRIALS:,}, got {trial_count:,}")
        return self


class ValidationTable(ConfigModel):
    on: StringList | None = None
    """None selects `rest`, and also `maps` if both can be large enough for a confidence interval."""
    reserve: float | None = Field(default=None, gt=0, lt=1)
    """The holdout fraction. None selects 0.2, or up to 0.5 if a confidence interval needs more problems."""
    sample: SampleSize = 5000
    cutoff: Cutoff | None = None
    max_moves: Count | None = None
    against: StringList = []
    top: int = Field(default=5, ge=1, le=1000)
    """The number of best algorithms of each family that are validated."""
    reference: str | None = None
    """The family or algorithm with which all rows are compared. None selects the winner."""
    ablate: StringList | None = None
    """The families whose winners are ablated. None selects the reference family, or else the winner."""


class Definition(ConfigModel):
    name: Annotated[Name, Field(min_length=1)]
    title: Annotated[str, Field(pattern=r"^[^\x00]*$")] = ""
    seed: int = Field(default=0, ge=0, lt=2**62)
    plugins: StringList = []
    problems: list[ProblemsTable] = Field(min_length=1)
    space: dict[str, Any] | None = None
    spaces: dict[Name, dict[str, Any]] = {}
    labels: dict[str, Annotated[Name, Field(min_length=1)]] = {}
    """By family, held-out set or algorithm."""
    search: SearchTable = SearchTable()
    validation: ValidationTable = ValidationTable()

    @property
    def groups(self) -> dict[str, ProblemsTable]:
        """The groups by name. The only group of a plain [problems] table is named ""."""
        return {table.name: table for table in self.problems}

    @property
    def families(self) -> dict[str, dict[str, Any]]:
        """The families by name. The only family of a plain [space] table is named ""."""
        return self.spaces or {"": self.space or {}}

    @property
    def baseline_notations(self) -> list[str]:
        """`validation.against`, and `validation.reference` if it is not a family."""
        reference = self.validation.reference
        return self.validation.against + ([] if reference is None or reference in self.spaces else [reference])

    def list_families(self, group: str) -> list[str]:
        """Return the names of the families that are searched in `group`."""
        return [name for name in self.families if name not in self.groups[group].exclude_families]

    def load_plugins(self, base_directory: Path) -> None:
        for plugin in self.plugins:
            blocks.load_plugin(base_directory / plugin)

    def to_dict(self) -> dict[str, Any]:
        """Return the explicitly set keys as plain data, from which `model_validate` rebuilds this definition."""
        return self.model_dump(by_alias=True, exclude_unset=True)

    @field_validator("problems", mode="before")
    @classmethod
    def _wrap_single_group(cls, value: object) -> object:
        return [value] if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _validate_families_and_groups(self) -> Self:
        if (self.space is None) == (not self.spaces):
            raise ValueError("a study needs either [space] or some [spaces.NAME]")
        for family in self.validation.ablate or ():
            if family not in self.spaces:
                raise ValueError(f"validation.ablate must list names of [spaces.NAME] tables, got {family!r}")
        for table in self.problems:
            if (excluded := set(table.exclude_families)) and not excluded < self.spaces.keys():
                raise ValueError(
                    f"exclude_families must list some, but not all, of the [spaces.NAME] tables, got {sorted(excluded)}"
                )
            if self.validation.reference in excluded:
                raise ValueError(f"exclude_families must not list validation.reference, {self.validation.reference!r}")
            if self.search.racing and table.goal_period:
                raise ValueError("racing assumes a suboptimality of at least 1, so goal_period must not be set")
            if self.search.move_limit and (table.runs > 1 or table.converge):
                raise ValueError("search.move_limit counts single runs, so runs and converge must not be set")
        if len(self.problems) > 1 and (len(self.groups) < len(self.problems) or "" in self.groups):
            raise ValueError(
                f"each [[problems]] group needs a unique name, got {[table.name for table in self.problems]}"
            )
        return self
