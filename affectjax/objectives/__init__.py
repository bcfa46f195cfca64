"""For each model, the pure function from weights, a drawn batch and a key to its loss.

An objective augments the batch on the device, runs the model, and hands both to the loss.
"""
