"""Loading a large network takes more commands than there are sequence numbers."""

import itertools
from collections import deque

from spinnman.exceptions import SpinnmanTimeoutException
from spinnman.messages.scp.enums import SCPResult
from spinnman.messages.scp.impl import WriteMemory

from spinnhmax.lowering.runtime.internals import pipeline

ANSWER = bytes([0x07, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0])
"""A datagram's header, and the result for a command that went well."""


class Connection:
    """Answers at once every datagram but the fourth. A datagram is just its sequence number."""

    def __init__(self):
        self.sent, self.unanswered = itertools.count(), deque()

    def get_scp_data(self, request):
        return bytes([request.scp_request_header.sequence])

    def send(self, data):
        if next(self.sent) != 3:
            self.unanswered += data

    def receive_scp_response(self, timeout):
        if not self.unanswered:
            raise SpinnmanTimeoutException("receive", timeout)
        return SCPResult.RC_OK, self.unanswered.popleft(), ANSWER, 0


def test_a_lost_write_is_made_though_its_number_comes_round_before_any_pause(monkeypatch):
    monkeypatch.setattr(pipeline, "_numbers", itertools.cycle(range(32)))
    monkeypatch.setattr(pipeline, "_lines", {})
    written, errors = [], []
    line = pipeline.Pipeline(Connection(), n_retries=3, packet_timeout=0.05)
    for address in range(100):
        line.send_request(
            WriteMemory((0, 0, 0), address, b"x"),
            lambda _, address=address: written.append(address),
            lambda _, error, *__: errors.append(error),
        )
    line.finish()
    assert (sorted(written), errors) == (list(range(100)), [])
