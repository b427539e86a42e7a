"""The board's own software, as the host meets it over Ethernet."""
