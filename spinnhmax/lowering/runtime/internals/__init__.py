"""The one adapter for sPyNNaker: all that goes beyond its PyNN interface, each with its reason.

    names         the private names in use, and ways to replace a name that cannot fail silently
    simulator     its configuration, clock and steps
    machine       connecting to a board, and freeing it
    pipeline      commands on their way to it, and their repeats
    memory        many reads and writes at once
    routers       their wait for a blocked packet, and their tables
    replay        starting loaded cores, and putting them back in their first state
    sources       the cores that play spikes
    recordings    what cores have recorded
    tapes         the same, while they run without end
    gatherer      the core for live output, and what it has sent
    counters      what they and the routers have counted
    populations   recording and routing keys
    synapses      connectors that are quicker than the stock ones, or right where those are not
    rings         ring buffers with no more entries than a core needs
    dealing       which of several synapse cores takes a spike
    injector      a spike injector that keeps time
    provenance    where the cores are, and what they report
    waiting       for an emulated board, which may be slower or quicker than a physical one
    redirection   sending a user's own script to the emulated board

`synapses`, `dealing` and `injector` subclass sPyNNaker's classes, so importing them imports it. The
others import it when they are called. Nothing else in spinnhmax imports its packages, so that a new
release needs changes here alone.
"""
