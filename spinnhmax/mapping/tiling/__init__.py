"""Ways to cut a layer into the shares of single cores."""
