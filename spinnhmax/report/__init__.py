"""The HTML report, and pictures of models, spikes and boards."""
