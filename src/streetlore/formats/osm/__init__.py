"""OpenStreetMap files: their elements, the reader, and XML output."""
