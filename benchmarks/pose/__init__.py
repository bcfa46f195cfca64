"""The clips and the fit behind ``affectjax.vision.pose``."""
