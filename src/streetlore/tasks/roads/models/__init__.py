"""The networks of the roads task: a segmenter, and a cursor policy that reads its output."""
