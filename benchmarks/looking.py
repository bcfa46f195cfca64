"""The mesh's reading of a face whose place is about known, for the recipes that learn from it."""

from affectjax.vision.geometry import Square
from affectjax.vision.mesh import Reading, square_for
from affectjax.vision.networks import load_networks
from affectjax.vision.pictures import Picture


def look_twice(picture: Picture, square: Square) -> Reading:
    """The second look is centred by the first, as the tracker's is."""
    landmark = load_networks().landmark
    return landmark(picture, square_for(landmark(picture, square).mesh))
