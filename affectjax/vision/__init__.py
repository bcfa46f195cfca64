"""From a file to tracked, aligned faces. Pictures are RGB ``uint8``, as a player shows them."""
