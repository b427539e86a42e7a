"""Work in other places: a child process, threads and a cluster."""
