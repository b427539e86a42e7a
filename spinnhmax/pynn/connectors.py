"""PyNN's connectors. The common ones make all their synapses at once, not target by target.

With the same seeded generator, those that PyNN defines pick the same pairs as on PyNN's other back
ends. `FixedTotalNumberConnector` is the exception: PyNN's own ignores two of its options.
"""

from numbers import Real
from typing import Any

import numpy as np
from pyNN import connectors, errors
from pyNN.core import IndexBasedExpression
from pyNN.random import AbstractRNG, NativeRNG, NumpyRNG

from spinnhmax.pynn.pairs import Pairs, allowed, allowed_moves, joined, target_blocks
from spinnhmax.pynn.simulator import state


class _Connector:
    """Takes sPyNNaker's `verbose`, and its generator for connectors that are given none."""

    rng: Any

    def __init__(self, *arguments: Any, verbose: bool = False, **options: Any) -> None:
        super().__init__(*arguments, **options)
        given = [item for item in (*arguments, *options.values()) if isinstance(item, AbstractRNG)]
        if hasattr(self, "rng") and not given:
            # PyNN's default has one fixed seed, which gives equal projections the same synapses.
            self.rng = NumpyRNG(int(state.seeds.integers(2**32)))
        elif given and isinstance(given[0], NativeRNG):
            self.rng = NumpyRNG(given[0].seed)


class _AtOnce(_Connector):
    """A connector that lists its pairs."""

    callback: Any
    location_selector: Any

    def pairs(self, projection: Any) -> Pairs:
        raise NotImplementedError

    def columns(self) -> dict[str, np.ndarray]:
        """The weights and delays that it gives itself."""
        return {}

    def connect(self, projection: Any) -> None:
        sources, targets = self.pairs(projection)
        values, given = self.columns(), projection.synapse_type.parameter_space
        listed = any(np.ndim(lazy.base_value) == 1 for _, lazy in given.items())
        if listed and not isinstance(self, FromListConnector | CSAConnector):
            order = np.lexsort((targets, sources))  # in which the synapses are read and set
            sources, targets = sources[order], targets[order]
        for name, lazy in given.items():
            if name not in values:
                values[name] = projection.evaluate(lazy, sources, targets)
        projection._convergent_connect(sources, targets, self.location_selector, **values)
        if self.callback:
            self.callback(1.0)


class AllToAllConnector(_AtOnce, connectors.AllToAllConnector):
    """Connects every source to every target."""

    def pairs(self, projection: Any) -> Pairs:
        sources, targets = np.indices(projection.shape, np.int32).reshape(2, -1)
        return allowed(projection, (sources, targets), self.allow_self_connections)


class OneToOneConnector(_AtOnce, connectors.OneToOneConnector):
    """Connects source i to target i."""

    def pairs(self, projection: Any) -> Pairs:
        cells = np.arange(min(projection.shape))
        return cells, cells


class FixedProbabilityConnector(_AtOnce, connectors.FixedProbabilityConnector):
    """Connects each pair with probability `p_connect`."""

    def pairs(self, projection: Any) -> Pairs:
        size = projection.pre.size

        def draw(targets: np.ndarray) -> Pairs:
            chosen = np.flatnonzero(self.rng.next(len(targets) * size) < self.p_connect)
            rows, sources = np.divmod(chosen.astype(np.int32), size)
            return sources, rows + int(targets[0])

        pairs = joined(map(draw, target_blocks(projection)))
        return allowed(projection, pairs, self.allow_self_connections)


class FromListConnector(_AtOnce, connectors.FromListConnector):
    """Makes the synapses in a list of (source, target) or (source, target, weight, delay)."""

    def __init__(self, conn_list: Any, *arguments: Any, **options: Any) -> None:
        if getattr(getattr(conn_list, "dtype", None), "names", None):
            conn_list = conn_list.tolist()
        super().__init__([] if conn_list is None else conn_list, *arguments, **options)

    def pairs(self, projection: Any) -> Pairs:
        if not self.conn_list.size:
            return np.zeros(0, int), np.zeros(0, int)
        ends = self.conn_list[:, :2]
        wrong = ~((ends >= 0) & (ends < projection.shape) & (ends % 1 == 0)).all(axis=1)
        if wrong.any():
            source, target = ends[wrong][0]
            raise errors.ConnectionError(
                f"the list of {projection.label} joins cell {source:g} to cell {target:g}, but "
                f"there are {projection.pre.size} sources and {projection.post.size} targets"
            )
        return ends[:, 0].astype(int), ends[:, 1].astype(int)

    def columns(self) -> dict[str, np.ndarray]:
        if unknown := set(self.column_names) - {"weight", "delay"}:
            raise ValueError(f"{min(unknown)} is not a valid parameter for StaticSynapse")
        if not self.conn_list.size:
            return {}
        return dict(zip(self.column_names, self.conn_list.T[2:], strict=True))


class FromFileConnector(FromListConnector):
    """Makes the synapses in a text file, such as `Projection.save` writes."""

    def __init__(self, file: Any, distributed: bool = False, **options: Any) -> None:
        opened = connectors.FromFileConnector(file if hasattr(file, "read") else str(file)).file
        names = opened.get_metadata().get("columns")
        rows = np.atleast_2d(opened.read())
        opened.close()
        columns = names and [name for name in names if name not in ("i", "j")]
        super().__init__(rows if rows.size else [], columns, **options)


class FixedTotalNumberConnector(_AtOnce, connectors.FixedTotalNumberConnector):
    """Makes `n` synapses between pairs that are drawn at random."""

    def __init__(self, n: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(_count(n), *arguments, **options)

    def pairs(self, projection: Any) -> Pairs:
        wanted = self.n if isinstance(self.n, int) else int(self.n.next())
        sources, targets = projection.shape
        room = sources * targets
        if self.allow_self_connections is not True:
            pre, post = (
                np.sort(c.all_cells.astype(int)) for c in (projection.pre, projection.post)
            )
            if self.allow_self_connections == "NoMutual":
                room = int(np.searchsorted(post, pre).sum())
            else:
                room -= len(np.intersect1d(pre, post))
        if wanted > room and not (self.with_replacement and room):
            raise errors.ConnectionError(f"{projection.label} has {room} pairs, not {wanted}")
        generator = np.random.default_rng(int(self.rng.next() * 2**53))
        pairs: Pairs = np.zeros(0, int), np.zeros(0, int)
        while len(pairs[0]) < wanted:  # with replacement, it may take several draws
            count = wanted if self.with_replacement else wanted + sources * targets - room
            drawn = generator.choice(sources * targets, count, replace=self.with_replacement)
            more = allowed(projection, np.divmod(drawn, targets), self.allow_self_connections)
            pairs = joined([pairs, more])
        return pairs[0][:wanted], pairs[1][:wanted]


class SmallWorldConnector(_AtOnce, connectors.SmallWorldConnector):
    """Joins cells nearer than `degree`, then gives a share `rewiring` of them a random target."""

    def pairs(self, projection: Any) -> Pairs:
        if self.n_connections is not None:
            raise errors.ConnectionError("SmallWorldConnector cannot take n_connections")
        pre, post = projection.pre.positions.T, projection.post.positions.T
        degree = float(self.d_expression.split("<")[1])

        def near(targets: np.ndarray) -> Pairs:
            distances = projection.space.distances(pre, post[targets]).reshape(len(pre), -1)
            sources, columns = np.nonzero(distances < degree)
            return sources, targets[columns]

        pairs = joined(map(near, target_blocks(projection)))
        sources, targets = allowed(projection, pairs, self.allow_self_connections)
        moved = np.flatnonzero(self.rng.next(len(sources)) < self.rewiring)
        drawn = (self.rng.next(len(moved)) * len(post)).astype(int)
        kept, drawn = allowed_moves(projection, sources[moved], drawn, self.allow_self_connections)
        targets[moved[kept]] = drawn
        return sources, targets


def _count(n: Any) -> Any:
    """PyNN takes only Python's own integers."""
    return round(n) if isinstance(n, Real) and n % 1 == 0 else n


class _FixedNumber(_Connector):
    """Unlike PyNN's own, it may make no synapse at all."""

    n: Any

    def __init__(self, n: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(_count(n), *arguments, **options)

    def connect(self, projection: Any) -> None:
        if self.n != 0:
            super().connect(projection)  # type: ignore[misc]


class FixedNumberPreConnector(_FixedNumber, connectors.FixedNumberPreConnector):
    """Gives each target `n` sources, drawn at random."""


class FixedNumberPostConnector(_FixedNumber, connectors.FixedNumberPostConnector):
    """Gives each source `n` targets, drawn at random."""


class ArrayConnector(_AtOnce, connectors.ArrayConnector):
    """Connects the pairs that are true in an array of shape (sources, targets)."""

    def pairs(self, projection: Any) -> Pairs:
        if np.shape(self.array) != projection.shape:
            raise errors.ConnectionError(
                f"{projection.label} needs an array of shape {projection.shape}, not "
                f"{np.shape(self.array)}"
            )
        sources, targets = np.nonzero(self.array)
        return sources, targets


class DistanceDependentProbabilityConnector(
    _Connector, connectors.DistanceDependentProbabilityConnector
):
    """Connects each pair with a probability that is an expression in their distance `d`."""


class DisplacementDependentProbabilityConnector(
    _Connector, connectors.DisplacementDependentProbabilityConnector
):
    """Connects each pair with a probability that is a function of their displacement."""


class _Formula(IndexBasedExpression):
    def __init__(self, text: str) -> None:
        self.text = text

    def __call__(self, i: Any, j: Any) -> Any:
        return eval(self.text, dict(vars(np)), {"i": i, "j": j}) + 0.0 * (i + j)


class IndexBasedProbabilityConnector(_Connector, connectors.IndexBasedProbabilityConnector):
    """Connects source `i` to target `j` with a probability that is an expression in the two."""

    def __init__(self, index_expression: Any, *arguments: Any, **options: Any) -> None:
        if isinstance(index_expression, str):  # sPyNNaker's form
            index_expression = _Formula(index_expression)
        super().__init__(index_expression, *arguments, **options)


class CloneConnector(_Connector, connectors.CloneConnector):
    """Connects the pairs that another projection does."""


class CSAConnector(_AtOnce, connectors.Connector):
    """Makes the synapses of a set in the Connection Set Algebra, with the `csa` package."""

    parameter_names = ("cset",)

    def __init__(self, cset: Any, **options: Any) -> None:
        super().__init__(**options)
        self.cset = cset

    def pairs(self, projection: Any) -> Pairs:
        import csa

        sources, targets = projection.shape
        rows = list(csa.cross((0, sources - 1), (0, targets - 1)) * self.cset)
        self._listed = FromListConnector(rows)
        return self._listed.pairs(projection)

    def columns(self) -> dict[str, np.ndarray]:
        return self._listed.columns()
