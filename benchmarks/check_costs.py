"""Turns the measured costs of a program's builds into tables and verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from suites.recipes import Recipe

from . import measure, timing
from .timing import Estimate

# The default deal, by which the targets are judged.
JUDGED_DEAL = "check"
# The slowest variant may pay 1/n of the overhead above the floor, and this more.
SLACK_PERCENT = 5
# With two variants and the monitor, these may keep this much of ASan's overhead.
ALLOCATING = ("lua", "jsoncpp", "ninja", "sqlite")
MOST_KEPT_PERCENT = 55

# The cost of each program that ran in one round.
Round = Mapping[Path, float]


@dataclass(frozen=True)
class Deal:
    """One build with variants, and the whole program if they can run at once."""

    name: str
    variants: tuple[Path, ...]
    monitored: Path | None


@dataclass(frozen=True)
class Subject:
    """All builds of one program with one sanitizer."""

    recipe: Recipe
    sanitizer: str
    plain: Path
    stock: Path
    floor: Path
    deals: tuple[Deal, ...]

    def __str__(self) -> str:
        return f"{self.recipe.name}, {self.sanitizer}"

    def alone(self, *, only_judged: bool = False) -> list[Path]:
        deals = [d for d in self.deals if d.name == JUDGED_DEAL or not only_judged]
        variants = [variant for deal in deals for variant in deal.variants]
        return [self.plain, self.stock, self.floor, *variants]

    def monitored(self, *, only_judged: bool = False) -> list[Path]:
        deals = [d for d in self.deals if d.name == JUDGED_DEAL or not only_judged]
        return [deal.monitored for deal in deals if deal.monitored]

    def deal(self, name: str, count: int) -> Deal | None:
        matches = (d for d in self.deals if (d.name, len(d.variants)) == (name, count))
        return next(matches, None)


@dataclass(frozen=True)
class Costs:
    subject: Subject
    rounds: Sequence[Round]
    # A count needs one round, and has no error.
    is_exact: bool

    def estimate(self, program: Path, figure: Callable[[Round], float]) -> Estimate:
        values = [figure(costs) for costs in self.rounds if program in costs]
        return timing.exact(values[0]) if self.is_exact else timing.median_of(values)

    def ratio(self, program: Path) -> Estimate:
        return self.estimate(program, lambda r: r[program] / r[self.subject.plain])

    def percent_paid_by(self, program: Path, base: Path) -> Estimate:
        """Its part of what the stock sanitizer adds to `base`."""

        def figure(costs: Round) -> float:
            whole = costs[self.subject.stock] - costs[base]
            if whole <= 0:  # Noise hid the sanitizer: count the round against us.
                return 100
            return 100 * (costs[program] - costs[base]) / whole

        return self.estimate(program, figure)

    def percent_paid(self, deal: Deal, base: Path) -> Estimate:
        """The same for the slowest variant."""
        return timing.largest_of([self.percent_paid_by(v, base) for v in deal.variants])


def ratio_table(title: str, all_costs: Sequence[Costs]) -> str:
    deals = [deal for costs in all_costs for deal in costs.subject.deals]
    names = list(dict.fromkeys(deal.name for deal in deals))
    is_timed = not all_costs[0].is_exact

    def cells(costs: Costs, deal: Deal | None) -> list[str]:
        alone = [f"{costs.ratio(v).value:.2f}" for v in (deal.variants if deal else ())]
        texts = [" ".join(alone) or "-"]
        if is_timed:
            whole = deal.monitored if deal else None
            texts.append(costs.ratio(whole).show(".2f") if whole else "-")
        return texts

    rows = []
    for costs in all_costs:
        subject = costs.subject
        bounds = [costs.ratio(p).show(".2f") for p in (subject.stock, subject.floor)]
        for count in sorted({len(deal.variants) for deal in subject.deals}):
            row = [f"{subject}, n = {count}", *bounds]
            for name in names:
                row += cells(costs, subject.deal(name, count))
            rows.append(row)
    columns = ("each alone", "monitored") if is_timed else ("each alone",)
    heading = [f"`{name}`, {column}" for name in names for column in columns]
    return measure.table([title, "Stock", "Floor", *heading], rows)


def target_table(all_costs: Sequence[Costs]) -> str:
    deals = [deal for costs in all_costs for deal in costs.subject.deals]
    counts = sorted({len(d.variants) for d in deals if d.name == JUDGED_DEAL})

    def judge(paid: Estimate, limit: float | None) -> str:
        verdict = f" (target {limit:.0f}: {paid.verdict(limit)})" if limit else ""
        return paid.show(".0f") + verdict

    def above_floor(costs: Costs, count: int) -> str:
        if not (deal := costs.subject.deal(JUDGED_DEAL, count)):
            return "-"
        paid = costs.percent_paid(deal, costs.subject.floor)
        return judge(paid, 100 / count + SLACK_PERCENT)

    rows = [
        [f"{c.subject}: above the floor", *(above_floor(c, n) for n in counts)]
        for c in all_costs
    ]
    title = "Percent of the stock overhead that the slowest variant pays"
    return measure.table([title, *(f"n = {count}" for count in counts)], rows)


def monitored_table(all_costs: Sequence[Costs]) -> str:
    kept: dict[str, tuple[Estimate, Estimate]] = {}
    for costs in all_costs:
        subject, deal = costs.subject, costs.subject.deal(JUDGED_DEAL, 2)
        if deal and deal.monitored and subject.sanitizer == "asan":
            kept[subject.recipe.name] = (
                costs.percent_paid(deal, subject.plain),
                costs.percent_paid_by(deal.monitored, subject.plain),
            )
    rows = [[name, *(each.show(".0f") for each in both)] for name, both in kept.items()]
    groups = {
        f"those that allocate (target {MOST_KEPT_PERCENT})": ALLOCATING,
        "all real programs": (*ALLOCATING, "bzip2", "zlib"),
    }
    for label, names in groups.items():
        if all(name in kept for name in names):
            columns = zip(*(kept[name] for name in names), strict=True)
            means = (
                measure.geometric_mean(max(e.value, 1) for e in c) for c in columns
            )
            rows.append(
                [f"**Geometric mean of {label}**", *(f"{m:.0f}" for m in means)]
            )
    title = "Percent of ASan's overhead that two variants keep"
    return measure.table([title, "The slower alone", "Monitored"], rows)


def report(title: str, all_costs: Sequence[Costs]) -> None:
    print(ratio_table(title, all_costs))
    print(target_table(all_costs), flush=True)
