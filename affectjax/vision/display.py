"""A decoded frame as a player shows it: in RGB, with square pixels, turned and mirrored."""

import av
import av.video.reformatter
import cv2
import numpy as np

from affectjax.vision.pictures import Picture, check_size


class Display:
    """Call it with one stream's frames, in order. Each keeps its own size."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._decoder, self._converter = (
            stream.codec_context,
            av.video.reformatter.VideoReformatter(),
        )
        # The container's pixel aspect overrules the codec's, which may change along the way.
        declared = stream.sample_aspect_ratio
        self._aspect = declared if declared != self._decoder.sample_aspect_ratio else None
        self._matrix: np.ndarray | None = None

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if frame.key_frame or self._matrix is None:
            self._matrix = self._matrix_of(frame)
        picture = self._rgb(frame)
        aspect = float(self._aspect or self._decoder.sample_aspect_ratio or 1)
        if aspect != 1:
            check_size("its picture", frame.width * aspect, frame.height)
            picture = cv2.resize(picture, None, fx=aspect, fy=1, interpolation=cv2.INTER_CUBIC)
        return _transform(picture, self._matrix)

    def _rgb(self, frame: av.VideoFrame) -> Picture:
        """In memory of its own, never the decoder's."""
        if frame.width % 16:
            converted = self._converter.reformat(frame, format="rgb24", threads=1)
            return np.array(converted.to_ndarray(), np.uint8, order="C")
        # At these widths FFmpeg can write into NumPy's memory, which is far quicker to come by.
        picture = np.empty((frame.height, frame.width, 3), np.uint8)
        self._converter.reformat_to(frame, av.VideoFrame.from_numpy_buffer(picture), threads=1)
        return picture

    def _matrix_of(self, frame: av.VideoFrame) -> np.ndarray:
        if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
            return np.eye(2) if self._matrix is None else self._matrix
        return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]


def _transform(picture: Picture, matrix: np.ndarray) -> Picture:
    """Move the pixel at (x, y) to (x, y) @ matrix, to the nearest quarter turn."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        picture, matrix = cv2.transpose(picture), matrix[::-1]
    if matrix[0, 0] < 0:
        picture = cv2.flip(picture, 1)
    return cv2.flip(picture, 0) if matrix[1, 1] < 0 else picture
