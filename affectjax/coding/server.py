"""The page's server. It answers only this machine, and only those who have its token."""

import secrets
from typing import Annotated, Any

import flask
import pydantic
from werkzeug import serving

from affectjax import storage
from affectjax.coding.codebook import Cell
from affectjax.coding.desk import Desk
from affectjax.errors import InputError

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # Or the browser would keep faces on its disk.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

_Subject = Annotated[str, pydantic.Field(max_length=200)]


class _Edit(pydantic.BaseModel):
    frame: pydantic.PositiveInt
    au: str
    code: Annotated[str, pydantic.Field(pattern=r"^([0-5](\.[0-9]+)?|x|\?|)$")]
    was: str
    subject: _Subject | None = None


class _Naming(pydantic.BaseModel):
    subject: _Subject


def _json(content: Any, status: int = 200) -> flask.Response:
    body = (
        content if isinstance(content, bytes) else storage.to_json(content).encode(errors="replace")
    )
    return flask.Response(body, status, mimetype="application/json")


def _routes(desk: Desk) -> flask.Blueprint:
    page = flask.Blueprint("page", __name__, static_folder="static", static_url_path="")
    one_video = f"/videos/<int(max={len(desk.names) - 1}):video>"
    one_face = f"{one_video}/faces/<int:face>"

    @page.get("/")
    def index() -> flask.Response:
        return page.send_static_file("index.html")

    @page.get("/overview")
    def overview() -> flask.Response:
        return _json(desk.overview())

    @page.post("/lost/<any(restore, forget):choice>")
    def settle_lost(choice: str) -> flask.Response:
        desk.book.settle_lost(restore=choice == "restore")
        return overview()

    @page.get(f"{one_video}/frames/<int:number>")
    def frame(video: int, number: int) -> flask.Response:
        return _json(desk.clip(video).view(number))

    @page.get(f"{one_face}/timeline")
    def timeline(video: int, face: int) -> flask.Response:
        return _json(desk.timeline(video, face))

    @page.get(f"{one_face}/guesses/<au>")
    def guesses(video: int, face: int, au: str) -> flask.Response:
        return _json(desk.guesses(video, face, au))

    @page.get(f"{one_face}/codes")
    def codes(video: int, face: int) -> flask.Response:
        return _json(desk.codes(video, face))

    @page.post(f"{one_face}/codes")
    def edit(video: int, face: int) -> flask.Response:
        edit = _Edit.model_validate_json(flask.request.data)
        if edit.au not in desk.aus:
            raise InputError(f"{edit.au} is not being coded")
        cell = Cell(desk.track(video, face), edit.frame, edit.au)
        desk.set(video, cell, edit.code, edit.was, edit.subject)
        return codes(video, face)

    @page.post(f"{one_face}/subject")
    def name(video: int, face: int) -> flask.Response:
        naming = _Naming.model_validate_json(flask.request.data)
        desk.book.name(desk.track(video, face), naming.subject)
        return codes(video, face)

    return page


class _Quiet(serving.WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Each line would hold the token."""


class Server:
    """It listens from the start, and answers during :meth:`run`."""

    def __init__(self, desk: Desk) -> None:
        self._token, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._ticket_is_used = False
        app = flask.Flask(__name__, static_folder=None)
        app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=2**16)
        app.register_blueprint(_routes(desk), url_prefix=f"/{self._token}")
        app.before_request(self._admit)
        app.after_request(_with_headers)
        for kind in (InputError, OSError, ValueError):
            app.register_error_handler(kind, lambda error: _json({"error": str(error)}, 400))
        self._server = serving.make_server(_HOST, 0, app, threaded=True, request_handler=_Quiet)
        self.address = f"http://{_HOST}:{self._server.port}/{self._token}/"
        self.single_use_address = f"http://{_HOST}:{self._server.port}/{self._ticket}"
        """For starting a browser: other users of this machine can read its command line."""

    def run(self) -> None:
        """Until Ctrl-C, or :meth:`stop`."""
        self._server.serve_forever()

    def stop(self) -> None:
        self._server.shutdown()

    def _admit(self) -> Any:
        given = flask.request.path.split("/")[1].encode()
        if secrets.compare_digest(given, self._token.encode()):
            return None
        if secrets.compare_digest(given, self._ticket.encode()) and not self._ticket_is_used:
            self._ticket_is_used = True
            return flask.redirect(self.address)
        return "Open the address that affectjax printed.", 403


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
