"""Vision-and-language navigation.

The datasets are Touchdown (Chen et al. 2019) and map2seq (Schumann and Riezler 2021).
"""
