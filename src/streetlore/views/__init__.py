"""A world's images: level panoramas, perspective views of them, and JPEG editing."""
