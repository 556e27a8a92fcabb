"""The roads task: tracing the road network of an overhead image into a graph."""
