"""The book's one rule for judging a claim, as the scorecard page states it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf

from thesis_svm.publish.measure import Effect, number

VERDICTS = ("reproduced", "partly", "not reproduced", "cannot be decided from the text")
MARGIN = 0.01  # one point of accuracy or F1, where a thesis shows no margin of its own


@dataclass(frozen=True)
class Part:
    """One thing that a claim asserts: by default, that `effect` lies above `null`.

    Parameters
    ----------
    name : str
        What was measured, in plain text, such as "work saved by NSMO".
    effect : Effect
        Our measurement, signed so that the thesis says it is above `null`.
    published : float, optional
        The thesis's figure for the same quantity, on the same scale.
    null : float or None
        The point of no effect, such as 0.5 for a share of wins or 1 for a ratio. With None the
        part has a magnitude and no direction.
    same_within, no_worse_within : float, optional
        The margin of a claim of "the same" or of "no worse".
    ceiling : float, optional
        The best possible value, from which a magnitude is measured if `null` is None, and only
        then: 1 for F1, 0 for an error rate, and infinity for a count, which is measured from zero.
    format : str
        Such as ".1%".
    """

    name: str
    effect: Effect
    _: KW_ONLY
    published: float | None = None
    null: float | None = 0.0
    same_within: float | None = None
    no_worse_within: float | None = None
    ceiling: float | None = None
    format: str = ".3g"

    def __post_init__(self) -> None:
        if self.same_within is not None and self.no_worse_within is not None:
            raise ValueError(f"{self.name!r} claims either the same or no worse, not both.")
        if self.null is None and self.published is None:
            raise ValueError(f"{self.name!r} has neither a direction nor a published magnitude.")
        if (self.null is None) == (self.ceiling is None):
            raise ValueError(
                f"{self.name!r} is measured from its point of no effect, or else from its ceiling: "
                "pass `ceiling` if `null` is None, and only then."
            )

    @property
    def direction(self) -> str | None:
        """Where the interval lies: "holds", "contrary", or words for neither."""
        if self.null is None:
            return None
        low, high = self.effect.low - self.null, self.effect.high - self.null
        if self.same_within is not None:
            floor, top = -self.same_within, self.same_within
        elif self.no_worse_within is not None:
            floor, top = -self.no_worse_within, inf
        else:
            return "holds" if low > 0 else "contrary" if high < 0 else "no detectable difference"
        if floor <= low and high <= top:
            return "holds"
        return "contrary" if high < floor or low > top else "not shown"

    @property
    def magnitude(self) -> str | None:
        """Whether our effect "agrees" with the published one, within a factor of two."""
        if self.published is None:
            return None
        origin = next((x for x in (self.null, self.ceiling) if x is not None and x < inf), 0.0)
        ours, theirs = self.effect.value - origin, self.published - origin
        low, high = sorted([theirs / 2, theirs * 2])
        return "agrees" if low <= ours <= high else "differs"


def judge(parts: Sequence[Part]) -> str:
    """The verdict on a claim with these parts."""
    holds = [part.direction == "holds" for part in parts if part.direction]
    if not holds:
        raise ValueError("A claim needs a part with a direction.")
    if all(holds) and all(part.magnitude != "differs" for part in parts):
        return "reproduced"
    return "partly" if any(holds) else "not reproduced"


def directions(parts: Sequence[Part]) -> list[str]:
    """A line of plain text for each part that has a direction."""
    lines = []
    for part in parts:
        if part.null is None:
            continue
        line = f"{part.name}: {part.effect:{part.format}}"
        if part.null:
            line += f", against {number(part.null, part.format)}"
        for margin in (part.same_within, part.no_worse_within):
            if margin:
                line += f", margin {number(margin, part.format)}"
        lines.append(f"{line}: {part.direction}")
    return lines


def magnitudes(parts: Sequence[Part]) -> list[str]:
    """A line of plain text for each part that has a published magnitude."""
    return [
        f"{part.name}: ours {number(part.effect.value, part.format)}, "
        f"published {number(part.published, part.format)}: {part.magnitude}"
        for part in parts
        if part.published is not None
    ] or ["none published"]
