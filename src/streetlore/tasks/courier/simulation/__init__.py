"""The simulator behind the environments: movement, observations and the games' rewards."""
