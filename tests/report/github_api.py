"""A local stand-in for the parts of GitHub's REST API that a pull request's comments need."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "made-up-workflow-token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "someone", "type": "User"}
FORBIDDEN = 403, {"message": "Resource not accessible by integration"}


class GitHub(HTTPServer):
    """Pull request 7 of `owner/shop`. A token that `can_write` may edit anyone's comment, as on GitHub."""

    def __init__(self, folder, base="c" * 40):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments, self.writes, self.head, self.can_write, self.user = [], [], "a" * 40, True, BOT
        event = folder / "event.json"
        pull = {"number": 7, "head": {"sha": self.head}, "base": {"ref": "main", "sha": base}}
        event.write_text(json.dumps({"pull_request": pull}))
        self.env = {
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}",
            "GITHUB_REPOSITORY": "owner/shop",
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_RUN_ID": "12",
            "GITHUB_EVENT_PATH": str(event),
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def add(self, body, user):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
        return self.comments[-1]

    def answer(self, method, url, sent):
        route = method, url.path.removeprefix("/repos/owner/shop")
        if route == ("GET", "/user"):
            return FORBIDDEN if self.user is BOT else (200, self.user)
        if route == ("GET", "/pulls/7"):
            return 200, {"number": 7, "head": {"sha": self.head}}
        if route == ("GET", "/issues/7/comments"):
            query = {name: int(value) for name, [value] in parse_qs(url.query).items()}
            size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
            return 200, self.comments[(page - 1) * size : page * size]
        if not self.can_write:
            return FORBIDDEN
        if len(sent["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}
        self.writes.append(method)
        if route == ("POST", "/issues/7/comments"):
            return 201, self.add(sent["body"], self.user)
        if method == "PATCH" and (found := re.fullmatch(r"/issues/comments/(\d+)", route[1])):
            self.comments[int(found[1]) - 1]["body"] = sent["body"]
            return 200, self.comments[int(found[1]) - 1]
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if self.headers.get("Authorization") == f"Bearer {TOKEN}" and self.headers.get("User-Agent"):
            status, answer = self.server.answer(self.command, urlsplit(self.path), sent)
        else:
            status, answer = 401, {"message": "Bad credentials"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass
