"""Label tables, and what follows from them: frames, keyframes and segments."""
