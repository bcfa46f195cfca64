"""How the starter model is made and checked. ``docs/starter.md`` is its model card."""
