"""All that a site's own server does: it knows who the visitor is, and gets a token for them alone."""

import secrets
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import msgspec

from shelfwise.client import Client

PAGES = {
    "/": ("index.html", "text/html"),
    "/shop.js": ("shop.js", "text/javascript"),
    "/shop.css": ("shop.css", "text/css"),
}
SHOPPER = "shopper-"


class Backend(ThreadingHTTPServer):
    """It has no accounts, so it listens on loopback only. A visitor is new, or the one `regular` customer."""

    api: str
    client: Client  # its key never leaves this server
    regular: str

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: Backend

    def do_GET(self) -> None:
        if not (page := PAGES.get(urlsplit(self.path).path)):
            return self.send_error(404)
        return self._send((files(__package__) / "shop" / page[0]).read_bytes(), page[1])

    def do_POST(self) -> None:
        if self.headers["Origin"] != self.server.url or urlsplit(self.path).path != "/token":
            return self.send_error(403)
        wish, cookie = urlsplit(self.path).query, SimpleCookie(self.headers["Cookie"]).get("shopper")
        user = self.server.regular if wish == "regular" else cookie.value if cookie and wish != "new" else ""
        if is_new := not (user == self.server.regular or user.startswith(SHOPPER)):
            user = SHOPPER + secrets.token_hex(4)
        session = {
            "api": self.server.api,
            "token": self.server.client.token(user).token,
            "user": user,
            "is_new": is_new,
        }
        return self._send(
            msgspec.json.encode(session), "application/json", f"shopper={user}; HttpOnly; SameSite=Strict"
        )

    def log_message(self, *_: Any) -> None:
        pass

    def _send(self, body: bytes, media_type: str, cookie: str = "") -> None:
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(body)
