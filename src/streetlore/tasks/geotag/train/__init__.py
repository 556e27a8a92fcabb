"""Training the segmenter: sampling crops, and its losses and stage."""
