"""Networks that map a panorama and a sentence to a distribution over points."""
