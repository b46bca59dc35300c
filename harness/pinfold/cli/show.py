# SPDX-License-Identifier: MIT
"""Results and built-in names, as a person reads them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from pinfold.results.record import PROGRAM_REGION, Record, columns_of_remarks, default_region
from pinfold.spec.backend import BACKENDS
from pinfold.spec.counters import CAUSES, METRICS, PARTS_OF_CAUSES, SECONDS
from pinfold.spec.experiment import describe
from pinfold.spec.options.shreds import DRIVER, rule_only
from pinfold.spec.profile import load_profile
from pinfold.studies.conformance.results import Outcome, Result
from pinfold.support import sources
from pinfold.support.console import out, print_table, printable
from pinfold.support.errors import InputError, unknown

# The rest are in the JSON and the CSV.
_HEADLINE = METRICS[:7]
_OF_SHREDS = ["rights_writes", "domain_faults", "retags"]
_OF_VIEWS = ["view_switches", "view_faults"]


def _headline(records: Iterable[Record]) -> list[str]:
    """The counters of views stand in for those of shreds, unless both have something to say."""
    regions = [region for record in records for region in record.regions.values()]
    if regions and all(region.instructions is None for region in regions):
        return _HEADLINE[:1]
    if not any(region.view_switches for region in regions):
        return _HEADLINE
    idle = [] if any(region.retags for region in regions) else _OF_SHREDS
    return [name for name in _HEADLINE if name not in idle] + _OF_VIEWS


def _show_causes(record: Record) -> None:
    names = [name for cause in CAUSES for name in (cause, *PARTS_OF_CAUSES.get(cause, ()))]
    totals = [sum(getattr(r, cause) for cause in CAUSES) or 1 for r in record.regions.values()]
    rows = [
        [
            ("" if name in CAUSES else "  of which ") + name.removesuffix("_cycles"),
            *(
                f"{getattr(r, name) / all_:6.1%}"
                for r, all_ in zip(record.regions.values(), totals, strict=True)
            ),
        ]
        for name in names
    ]
    out.print("\nThe cycles of all cores, by cause:")
    print_table(["cause", *record.regions], rows)


def show_record(record: Record, *, causes: bool = False) -> None:
    # Behind a margin, nothing that the program printed can pass for ours.
    for stream, text in (("stdout", record.stdout), ("stderr", record.stderr)):
        if text:
            lines = text.removesuffix("\n").split("\n")
            out.out("\n".join(f"{stream} | {printable(line)}" for line in lines))
    if record.regions:
        regions, metrics = record.regions.items(), _headline([record])
        rows = [[name, *(getattr(region, m) for m in metrics)] for name, region in regions]
        print_table(["region", *metrics], rows)
        if causes and record.regions[PROGRAM_REGION].instruction_cycles is None:
            out.print("only the back end qemu splits cycles by cause")
        elif causes:
            _show_causes(record)
    numbers = [
        [name, key, f"{value:,.10g}"]
        for name, region in record.regions.items()
        for key, value in region.numbers.items()
        if key != SECONDS
    ]
    if numbers:
        out.print("")
        print_table(["region", "the program's number", "value"], numbers)
    if record.enforced_by != DRIVER:
        out.print(f"mechanism: {printable(record.enforced_by)}")
    elif rule := rule_only(str(record.provenance.point.get("policy")), [DRIVER]):
        out.print(f"policy: {rule}. It does not pay the costs of the system that it is named for")
    if record.privacy:
        out.print(f"kept private: {record.privacy}")
    if record.accesses and record.accesses.totals:
        out.print(f"monitor: {describe(record.accesses.totals)}")
    for warning in record.warnings:
        out.print(f"warning: {printable(warning)}")
    if len(record.leaks) > 1:
        out.print(f"{len(record.leaks)} leaks: the first follows, and --json lists them")
    for line in record.leaks[0].details() if record.leaks else ():
        out.out(printable(line))
    out.print(printable(f"verdict: {record.verdict}" + (record.reason and f" ({record.reason})")))
    if record.logs:
        out.print(f"logs: {record.logs}")
    for name in record.kept[:10]:
        out.out(f"kept: {record.logs}/{name}")
    if record.kept[10:]:
        out.print(f"kept: {len(record.kept) - 10} more files")


def show_sweep(axes: list[str], results: Sequence[tuple[Mapping[str, object], Record]]) -> None:
    name = default_region({name for _, record in results for name in record.regions})
    metrics = _headline(record for _, record in results)
    remarks = columns_of_remarks([record for _, record in results])
    rows = []
    for labels, record in results:
        region = record.regions.get(name)
        counters = [getattr(region, metric) if region else "" for metric in metrics]
        outcome = [record.verdict.value, *(record.remarks[each] for each in remarks)]
        rows.append([*labels.values(), *outcome, name, *counters])
    print_table([*axes, "verdict", *remarks, "region", *metrics], rows)


def show_tests(results: Sequence[Result], again: Callable[[Result], str] | None = None) -> None:
    """With several points, only what failed is listed. `again` gives the command for just one."""
    points = dict.fromkeys(result.point for result in results)

    def tally(some: Sequence[Result]) -> str:
        counts = Counter(result.outcome for result in some)
        return ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])

    for point in points:
        own = [result for result in results if result.point == point]
        out.out(printable(f"{point}: {tally(own)}"))
        for result in own:
            bad = result.outcome in (Outcome.FAILED, Outcome.ERROR)
            if bad or len(points) == 1:
                out.out(f"  {result.outcome.upper() if bad else result.outcome:<8}", end="")
                detail = result.detail and f" ({result.detail})"
                out.out(printable(f"{result.name}: {result.title}{detail}"))
            for line in result.report:
                out.out(printable(f"          {line}"))
            if bad and result.logs:
                out.out(f"          logs: {result.logs}")
            if bad and again:
                out.out(f"          rerun: {again(result)}")
    out.out(tally(results))


def show_names(kind: str | None) -> None:
    summaries = {
        "machines": {n: load_profile(path).description for n, path in sources.machines().items()},
        "backends": {name: each.summary for name, each in BACKENDS.items()},
        **{
            title: {name: sources.summary(path) for name, path in files.items()}
            for title, files in (
                ("policies", sources.policies()),
                ("workloads", sources.workloads()),
                ("applications", sources.applications()),
                ("experiments", sources.experiments()),
                ("kernel-configs", sources.kernel_fragments()),
            )
        },
    }
    if kind and kind.lower() not in summaries:
        raise InputError(unknown("kind", kind, summaries))
    for title in [kind.lower()] if kind else summaries:
        out.print(f"{title}:")
        for name, summary in summaries[title].items():
            out.print(f"  {name:<12} {summary}")
