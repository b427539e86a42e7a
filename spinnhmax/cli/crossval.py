"""`spinnhmax crossval`"""

from dataclasses import asdict
from typing import Annotated

import typer

from spinnhmax.cli.options import Data, GroupPattern, Jobs, Limit, Scheduler, cluster
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.events.options import ReadOptions


@reads_datasets
def crossval(
    data: Data,
    recipe: Annotated[
        list[str],
        typer.Option(
            "--recipe", metavar="RECIPE...", help="Shipped recipes' names, TOML files, or auto."
        ),
    ],
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    folds: Annotated[int, typer.Option(min=2, max=1000, help="The most folds to make.")] = 5,
    group_pattern: GroupPattern = None,
    limit: Limit = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Compare recipes and the baseline, on folds that keep related recordings together."""
    from spinnhmax.events import load_dataset
    from spinnhmax.selection.crossval import crossval as cross_validate
    from spinnhmax.selection.crossval import estimator_for
    from spinnhmax.training.groups import groups_by_pattern

    recipes = [*recipe, *(more or ())]
    for name in recipes:
        estimator_for(name)  # a slip is reported before the data is read
    X, y = load_dataset(data, reading, limit, require_labels=True, long_files_are_classes=True)
    groups = groups_by_pattern(list(X), group_pattern) if group_pattern else None
    with cluster(scheduler):
        results = cross_validate(recipes, X, y, folds=folds, groups=groups, n_jobs=jobs or -1)
    first = results[0]
    rows = [
        [
            r.recipe,
            f"{r.accuracy:.1%}",
            _span(r.interval),
            f"{r.baseline:.1%}",
            _span(r.baseline_interval),
        ]
        for r in results
    ]
    emit(
        {"results": [asdict(result) for result in results]},
        as_json,
        table(["recipe", "accuracy", "95% interval", "baseline", "95% interval"], rows),
        f"{first.n:,} samples were tested in {len(first.folds)} folds, which held out "
        f"{first.held_out}. The baseline has no network.",
    )


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"
