"""Generation of routes with instructions for any world, and augmentation of existing ones."""
