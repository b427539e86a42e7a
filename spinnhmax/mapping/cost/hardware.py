"""What the cost model takes from the hardware's figures and the firmware's source, not from a fit.

Times are in cycles of a core's clock, and the hardware's are those of the emulated board.
"""

TRANSFER_CYCLES, TRANSFER_WORD_CYCLES = 60, 3
"""To start a transfer from SDRAM, and for each word if the SDRAM is free."""
SDRAM_WORD_CYCLES = 1
"""What a word takes of the SDRAM, which a chip's cores share."""
SDRAM_ACCESS_CYCLES = 4
"""And what a single load or store takes of it."""
STORE_CYCLES = 22
"""What that takes of its core, if the SDRAM is free."""
WORD_BYTES, ROW_HEADER_WORDS = 4, 3
RESERVED_TICKS, RESERVED_CELLS = 250, 4096
"""Cores reserve SDRAM to record for so long, and to play a spike of so many cells on each tick."""

ROUTING_CYCLES, ROUTER_LATENCY, LINK_CYCLES = 2, 20, 40
RECEIVER_PACKETS, TRANSMITTER_PACKETS, LINK_PACKETS = 4, 8, 8
"""What each can hold."""
LONGEST_WAIT = 23_808
"""After this, a router drops the packet that it cannot pass on. The board's player sets it."""
RETRY_CYCLES = 200
"""A core whose transmitter is full tries again after 1 microsecond."""

FIRST_SOURCE, SOURCE_WINDOW = 0.05, 0.05
"""The shares of a tick at which the first input core starts, and over which the others follow."""
SPARE_HANDOVER_CYCLES, SPARE_WORD_CYCLES = 200, 5
"""What a synapse core allows for passing its sums on, beyond the time that this first took:
once, and for each word."""

KEYS_A_MESSAGE = 66
"""An input core reads so many of its spikes from SDRAM at a time, and then sends them."""
SENDING_CYCLES = 30
"""What a neuron's spike costs besides, if it has somewhere to go. The fit's probes feed nothing."""
HEARING_CYCLES = 70
"""The part of a packet's price that goes on its interrupt, and so paces the router."""
LEAVING_SHARE = 0.5
"""The part of a rousing's price that comes after the first transfer has started, or the queue has
been found empty. It goes by the gap at which the second of two spikes rouses a core again."""
ASKING_SHARE, LANDING_SHARE = 0.3, 0.2
"""The parts of a row's price before its transfer starts, and on the interrupt that ends it.

They are guesses, and decide only how much of the transfer other work can hide.
"""
