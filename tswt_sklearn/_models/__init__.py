"""Models on plain arrays. They know nothing of images."""
