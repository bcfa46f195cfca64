"""The commands that span the layers below."""
