"""Boards, the cost model and the planner: pure functions over plain data.

The planner decides which neurons share a core. It wants the fewest cores that boot (their data
fits 64 KB) and keep time (each tick's work ends within the tick). Where those cores sit on the
board, and the routes between them, are left to sPyNNaker.

Words
-----
tile     The neurons of one core. Its synapse cores, if it has any, count as part of it.
part     Tiles of one layer and one size that form a PyNN population. A `Plan` is a list of parts.
budget   The cycles that a tile may spend on its busiest tick.
load     The work that a tile really has on its busiest tick.
finish   When that work ends. It is later than the load, since spikes come from cores that are
         busy themselves.
demand   What a part asks of its cores, as counts of things: neurons, packets, rows, synapses.
sample   The spikes of every layer for some recordings, as one matrix of (ticks, neurons).

How a plan is made
------------------
1. `wiring` numbers all neurons in one sequence, and counts the synapses between them. It is made
   twice if the host could take over an input's delays (`replay`), and the better plan wins.
2. `cost.traffic` turns the sample into a matrix, and picks the few ticks that may be the busiest.
3. `tiling.packing` takes a budget and returns parts. It spreads the inputs over cores, and then
   tiles one layer after another, with `tiling.convolution` where convolution cores save room and
   otherwise with `tiling.lists`. That lays a layer's neurons along a curve (`tiling.curves`), and
   cuts the curve wherever a core is full (`tiling.cutting`), by its cycles or by its memory
   (`tiling.memory`), given what it hears (`tiling.sources`).
4. `cost.demand` counts what the parts ask of each core, and `cost.siting` finds their chips by the
   SDRAM of `cost.footprint`. `cost.machine` prices the work core by core, and `cost.timing`
   replays the busiest ticks in `cost.timeline`.
5. Packing knows loads, but the verdict hangs on finishes. So `search` repeats steps 3 and 4 with
   other budgets until the finish is just inside the deadline that `cost.clock` sets.
6. `planner` prices the winner on the whole sample, and `cost.estimate` sums that up by layer.

Only steps 4 and 6 decide a verdict. A poor guess in any other step wastes cores, but cannot call a
late plan on time.

Where to change it
------------------
A new kind of cell      Add it to scripts/cost_probes.py, and run scripts/fit_costs.py.
A new kind of work      Count it in `cost.demand`; the same script then fits its price.
A better tile shape     Add an order to `tiling.curves.neuron_orders`; the best one is used.
Another goal            `search.merit` ranks plans.

After any change to the costs, scripts/validate_costs.py checks the verdicts against the emulator.
"""
