"""Resolving descriptions with a trained run or an open-vocabulary detector."""
