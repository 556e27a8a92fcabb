"""The reasoner, and the baselines of Suhr et al. 2017."""
