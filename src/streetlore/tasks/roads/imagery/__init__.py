"""Reading overhead images and road masks as square 8-bit pixels on the ground."""
