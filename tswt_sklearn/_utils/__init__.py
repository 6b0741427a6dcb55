"""Small tools that know nothing of textures."""
