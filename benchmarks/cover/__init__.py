"""The examples, training and checks of the network in ``affectjax.vision.cover``."""
