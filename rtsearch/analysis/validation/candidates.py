"""The algorithms of a validation table, and the rule that selects the winner."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from blocks import Algorithm
from rtsearch.store import Trial


@dataclass
class Candidate:
    """A finalist or a baseline."""

    algorithm: Algorithm
    search_score: float
    """The mean objective on the training set."""
    diverges: bool
    """Whether the algorithm provably loops on at least one problem of the study."""
    trial: Trial | None = None
    """None for a baseline that is not a finalist."""
    feasible: bool = False
    """Whether the algorithm satisfies the constraints on the problems that ranked the finalists."""
    role: str = "finalist"

    @property
    def family(self) -> str:
        return self.trial.family if self.trial else ""


def assign_roles(candidates: list[Candidate], baseline_roles: Mapping[Algorithm, str]) -> list[Candidate]:
    """Return the ranked `candidates` in table order with their roles. The first eligible finalist wins.

    An eligible finalist is feasible, and has no proven loop unless all candidates have one. Test means are unused.
    """
    all_diverge = all(candidate.diverges for candidate in candidates)

    def is_eligible(candidate: Candidate) -> bool:
        return candidate.feasible and (all_diverge or not candidate.diverges)

    listed: list[Candidate] = []
    families: set[str] = set()
    for candidate in sorted(candidates, key=lambda candidate: not is_eligible(candidate)):
        role = baseline_roles.get(candidate.algorithm, candidate.role if is_eligible(candidate) else "finalist")
        if candidate.trial and candidate.trial.family not in families:
            if is_eligible(candidate):
                role = "family winner" if families else "winner"
            families.add(candidate.trial.family)
        elif any(other.algorithm == candidate.algorithm for other in listed):
            continue
        listed.append(replace(candidate, role=role))
    return listed
