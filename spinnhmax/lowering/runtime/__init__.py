"""Builds a blueprint on a simulator, and plays recordings through it.

An exported folder holds a copy of this package, which runs where spinnhmax is not installed. So
its modules import only NumPy, PyNN with its simulators, and, by relative imports, each other.

    blueprint                  populations and projections as plain data
    board, nest                builders, with `setup(sim, blueprint)` and `build(sim, blueprint)`
    board_player, nest_player  a `Player` for each
    player                     what the two simulators' builders and players share
    internals                  all that reaches into sPyNNaker beyond its PyNN interface
"""
