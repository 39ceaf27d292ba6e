"""The explorer's server. It answers only on loopback, to its own host names, and to whoever has its token."""

import errno
import os
import secrets
import socket
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import flask
import pydantic
from werkzeug.serving import WSGIRequestHandler, make_server

from gpexp.analysis.explorer.background import Pending
from gpexp.analysis.explorer.choice import Choice, Chosen
from gpexp.analysis.explorer.folder import Folder
from gpexp.analysis.explorer.parts import Panel, sentence
from gpexp.analysis.explorer.views import PANELS
from gpexp.errors import InputError

USUAL_PORT = 8765
_HOST = "127.0.0.1"
_CHOICE = pydantic.TypeAdapter(Choice)
_HEADERS = {
    # Plotly writes styles of its own.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_NEEDS_TOKEN = "Open the address that gpexp explore printed. It holds the token that this page needs."


def explore(folder: str | os.PathLike[str], *, port: int | None = None, browser: bool = True) -> "Explorer":
    """Start the explorer on a results folder. It serves at its `address` until its `close` is called.

    Parameters
    ----------
    folder
        Of a study, a recording or an import, in any format. Its runs may still be going.
    port
        By default 8765, or any free port if that is taken.
    browser
        Whether to open the address in the browser.

    Examples
    --------
    >>> with gpexp.explore("results/example", browser=False) as explorer:
    ...     explorer.address.startswith("http://127.0.0.1:")
    True
    """
    explorer = Explorer(Path(folder), port)
    if browser:
        # A browser that runs in the terminal would not give control back.
        threading.Thread(target=webbrowser.open, args=(explorer.address,), daemon=True).start()
    return explorer


class Explorer:
    def __init__(self, path: Path, port: int | None) -> None:
        token = secrets.token_urlsafe(18)
        with _listening(port) as listener:
            self._folder, port = Folder(path), listener.getsockname()[1]
            app = _application(self._folder, token)
            self._server = make_server(_HOST, port, app, True, request_handler=_Quiet, fd=listener.fileno())
        self.address = f"http://{_HOST}:{port}/?token={token}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._folder.background.close()

    def __repr__(self) -> str:
        return f"<Explorer at {self.address}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _Quiet(WSGIRequestHandler):
    def log_request(self, *details: Any) -> None:
        """The page asks every few seconds, and an address holds the token."""


def _listening(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port <= 65_535:
        raise InputError(f"port = {port}: should be from 0 to 65535")
    try:
        return socket.create_server((_HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_HOST, 0))
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {os.strerror(error.errno or 0)}"
        raise InputError(f"port {port} {cause}; name another, or leave the choice to gpexp") from None


def _application(folder: Folder, token: str) -> flask.Flask:
    app, one_at_a_time = flask.Flask(__name__), threading.Lock()
    # The names go without a port, so a forwarded one works.
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=4_000_000)
    app.json.sort_keys = False  # type: ignore[attr-defined]

    def cookie() -> str:
        """A browser sends a host's cookies to all its ports, so each explorer needs a name of its own."""
        return f"gpexp-{flask.request.host.rpartition(':')[2]}"

    @app.before_request
    def admit() -> None:
        given = flask.request.args.get("token", ""), flask.request.cookies.get(cookie(), "")
        if not any(secrets.compare_digest(each.encode(), token.encode()) for each in given):
            flask.abort(403, _NEEDS_TOKEN)

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> flask.Response:
        response = app.send_static_file("index.html")
        response.set_cookie(cookie(), token, httponly=True, samesite="Lax")
        return response

    @app.get("/plotly.js")
    def plotly() -> flask.Response:
        package = find_spec("plotly")
        assert package is not None and package.origin is not None
        return flask.send_file(Path(package.origin).parent / "package_data" / "plotly.min.js")

    @app.post(f"/panels/<any({', '.join(PANELS)}):name>")
    def panel(name: str) -> Panel:
        with one_at_a_time:
            return answer(folder, name, flask.request.get_json())

    return app


def answer(folder: Folder, name: str, asked: object) -> Panel:
    """A panel; or else what it is `waiting` for, or why it is `missing`."""
    try:
        choice = _CHOICE.validate_python(asked)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        return {"missing": f"The address has a wrong {' '.join(map(str, fault['loc'][:1]))}. {fault['msg']}."}
    try:
        return PANELS[name](Chosen(folder, choice))
    except Pending as pending:
        return {"waiting": str(pending)}
    except (InputError, OSError) as error:
        return {"missing": sentence(error)}
    except MemoryError:
        return {"missing": "There is not enough memory to show this."}
