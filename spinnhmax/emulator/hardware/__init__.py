"""The chips: processors, memory, timers and routers."""
