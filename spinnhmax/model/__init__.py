"""A trained model as data: its encoder, readout, file and evaluation."""
