"""Running users' own PyNN scripts: on the emulated board, or to learn their networks.

`process` runs a script as `python SCRIPT.py` would. Each Python process of the script first loads
`inside`, which redirects its simulator and leaves records for the caller. For `emulation`, those
come from `watch` and are summed up in a `verdict`; `guard` makes a second run harmless. For `map`,
they are the script's `networks`. `pytest_plugin` and `testing` put a `watch` around a user's test.
"""
