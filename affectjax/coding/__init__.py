"""The page on which people code keyframes, and all that stands behind it."""
