"""The dye house's results as plain text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from footpoint.arrays import Floats
from footpoint.diagnostics.findings import counted
from footpoint.dye.matching import Match
from footpoint.dye.palette import RARE
from footpoint.report.terminal import printable, table, wrapped

if TYPE_CHECKING:
    from footpoint.dye.house import DyeHouse, Prediction

MODELS = {
    "paper": "principal components, after Song and Zhang",
    "lookup": "the most similar past recipe",
    "physical": "Kubelka-Munk; gives the spectra, corrects recipes",
    "kernel": "kernel ridge; predicts, scores proposals",
}

POOR = 3.0
"""A CIEDE2000 at which anyone sees two colours, and no buyer accepts one for the other."""


def describe_house(house: DyeHouse) -> str:
    low, high = house.wavelengths[[0, -1]]
    title = [
        f"{counted(house.rows, 'dyeing')} ({len(house.models.past):,} distinct) of "
        f"{counted(len(house.palette.names), 'dye')}; reflectance ({house.unit.name.lower()}) at "
        f"{len(house.wavelengths)} wavelengths, {low:g} to {high:g} nm"
    ]
    return _paragraphs([title, *_scores(house), *(wrapped(remark, "") for remark in _remarks(house))])


def describe_prediction(recipe: str, prediction: Prediction, house: DyeHouse) -> str:
    """Of one recipe."""
    lightness, a, b = prediction.lab[0]
    colour = f"L* {lightness:.1f}, a* {a:.1f}, b* {b:.1f} in daylight (D65, 10 degrees); sRGB {prediction.colours[0]}"
    return _paragraphs([[printable(recipe), f"  {colour}"], _spectrum(house, prediction.reflectances[0])])


def describe_matches(matches: Sequence[Match], house: DyeHouse) -> str:
    doubt = (
        f", which itself missed held-out dyeings by a median of {house.delta_e['kernel']:.1f}" if house.scores else ""
    )
    closing = (
        f"dE is CIEDE2000 from the target, by the kernel model{doubt}. No proposal has been dyed: "
        "try it in the laboratory first."
    )
    return _paragraphs([*(part for match in matches for part in _match(match)), wrapped(closing, "")])


def _scores(house: DyeHouse) -> list[list[str]]:
    if (holdout := house.holdout) is None:
        return []
    rows = [["Model", "", "Test error", "Median dE"]]
    rows += [[name, MODELS[name], _mean(s.errors, 3), _mean(s.differences, 1)] for name, s in house.scores.items()]
    splits = counted(holdout.repeats, "random split" if holdout.random else "grouped split")
    legend = (
        f"Over {splits} holding out {100 * holdout.share:.4g}% of the rows. The error is |predicted - measured| / "
        "|measured|; dE is CIEDE2000 in daylight (D65, 10 degrees), where 1 is just visible."
    )
    return [table(rows, left=2), wrapped(legend, "  ")]


def _remarks(house: DyeHouse) -> Iterator[str]:
    palette, errors = house.palette, house.test_error
    if errors and errors["physical"] < errors["kernel"]:
        yield "The physical model predicts these dyeings better than the kernel model: predict --using physical."
    if rare := palette.among(palette.rare):
        yield f"Rarely used (in {RARE} recipes or fewer), so their spectra are uncertain: {', '.join(rare)}."
    if tied := palette.among(~palette.separable & ~palette.rare):
        yield f"Only used in fixed proportions, so their spectra cannot be told apart: {', '.join(tied)}."
    if bright := palette.among(palette.brighteners):
        yield (
            f"Taken for brighteners, as their dyeings exceed 100%: {', '.join(bright)}. Only the kernel model "
            "can predict that, and match leaves their doses as they were."
        )


def _spectrum(house: DyeHouse, values: Floats) -> list[str]:
    """A bar for each wavelength."""
    white = house.unit.value
    rows = [[f"{at:g} nm", f"{100 * value / white:.2f}%"] for at, value in zip(house.wavelengths, values, strict=True)]
    bars = ("#" * round(50 * value / white) for value in values)
    return [f"{line}  {bar}".rstrip() for line, bar in zip(table(rows, left=0), bars, strict=True)]


def _match(match: Match) -> Iterator[list[str]]:
    proposals = match.proposals
    dyes = dict.fromkeys(dye for proposal in proposals for dye in proposal.recipe)
    rows = [["", *(f"Proposal {place + 1}" for place in range(len(proposals)))]]
    rows += [[dye, *(_dose(proposal.recipe, dye) for proposal in proposals)] for dye in dyes]
    rows += [
        [""] * len(rows[0]),
        ["dE in daylight (D65)", *(f"{proposal.delta_e:.1f}" for proposal in proposals)],
        [f"dE under {match.illuminant}", *(f"{proposal.second_delta_e:.1f}" for proposal in proposals)],
        ["dE of the past recipe, measured", *(f"{proposal.origin_delta_e:.1f}" for proposal in proposals)],
        ["sRGB", *(proposal.colour for proposal in proposals)],
    ]
    yield [printable(f"Target {match.label} (sRGB {match.colour})"), *table(rows)]
    remarks = []
    for place, proposal in enumerate(proposals, start=1):
        origin = ", ".join(f"{dye} {dose:g}" for dye, dose in proposal.origin.items()) or "undyed cloth"
        if dropped := [dye for dye in proposal.origin if dye not in proposal.recipe]:
            origin += f", and leaves out {', '.join(dropped)}"
        caution = f" Caution: {proposal.caution}." if proposal.caution else ""
        action = "repeats" if proposal.recipe == proposal.origin else "corrects"
        remarks += wrapped(f"Proposal {place} {action} the past recipe {origin}.{caution}", "  ")
    if proposals[0].delta_e > POOR:
        remarks += wrapped("None is predicted to be close: few past recipes like these lie near this shade.", "  ")
    yield remarks


def _dose(recipe: Mapping[str, float], dye: str) -> str:
    return f"{recipe[dye]:g}" if dye in recipe else "-"


def _mean(values: Floats, decimals: int) -> str:
    return f"{values.mean():.{decimals}f}" + (f" +/- {values.std(ddof=1):.{decimals}f}" if len(values) > 1 else "")


def _paragraphs(parts: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts)
