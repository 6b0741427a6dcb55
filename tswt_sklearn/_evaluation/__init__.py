"""How images are held out, and the figures that come of it."""
