"""What is seen from where, and the words for it."""
