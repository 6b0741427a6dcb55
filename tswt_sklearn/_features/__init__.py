"""From images to maps, and from maps to the features of an image, a region or a cell."""
