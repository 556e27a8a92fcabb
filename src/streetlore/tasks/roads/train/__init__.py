"""Training: first the segmenter, then the cursor on its output and on masks."""
