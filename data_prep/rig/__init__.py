"""Synthetic faces with known action units: a 3D head, fitted to a photograph and textured from it.

The head is USC's ICT Face Model Light (Li and others, 2020; MIT licence), which is not shipped.
Read ``model``, ``fitting``, ``acting`` and ``rendering``, in that order.
"""
