"""Runs in a sandbox: what a virtual board makes of a live session with a SPIF retina."""

import numpy as np

from spinnhmax.live.retina import NAME
from spinnhmax.live.session import LiveSession


class VirtualSession(LiveSession):
    def wiring(self):
        """The device's synapses whose key is routed to their core: (key, input neuron, weight)."""
        from spynnaker.pyNN.data import SpynnakerDataView as view

        self.sim.run(1)
        parts, wired = {part.label: part for part in self.blueprint.populations}, []
        for projection in view.iterate_projections():
            if projection.pre.label != NAME:
                continue
            part, device = parts[projection.post.label], projection.pre._vertex
            sources, targets, weights = np.array(list(projection.get("weight", "list"))).T
            sources, targets = sources.astype(int), targets.astype(int)
            # A core takes the low bits of a device's key for the number of its row.
            keys = device.get_key_ordered_indices(sources)
            keys = keys | view.get_routing_infos().get_info_from(device, "SPIKE").key
            routed = np.zeros(len(keys), bool)
            for core in projection.post._vertex.splitter.get_in_coming_vertices("SPIKE"):
                at = view.get_placement_of_vertex(core)
                held = np.isin(targets, core.vertex_slice.get_raster_ids())
                table = view.get_uncompressed().get_routing_table_for_chip(at.x, at.y)
                for entry in table.multicast_routing_entries:
                    if at.p in entry.processor_ids:
                        routed |= held & (keys & entry.mask == entry.key)
            columns = keys, part.neurons[targets], weights
            wired += zip(*(column[routed] for column in columns), strict=True)
        return wired
