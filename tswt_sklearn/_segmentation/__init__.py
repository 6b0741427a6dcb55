"""From marks to a model of local texture, and from that model to a label for each pixel."""
