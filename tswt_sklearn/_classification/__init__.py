"""What only TextureClassifier needs."""
