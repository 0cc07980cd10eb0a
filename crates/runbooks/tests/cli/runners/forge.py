"""A git host, three package registries and GitHub's pull requests, on loopback.

Usage: forge.py FOLDER LOGIN

Git is the real `git http-backend`, on the repositories in FOLDER. Each registry has the package
`greeting` at 1.0.0 and 1.1.0. All want LOGIN, as basic authentication, but for `/files/`, which
stands for another host. Requests are logged in FOLDER/forge.log.

While FOLDER/fault exists, it says what becomes of a push:

    lose-reply    the next is carried out, and not answered
    lose-request  the next is dropped
    go-down       the next is carried out, and nothing is answered from then on
    read-only     each is refused
"""

import base64
import gzip
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER, LOGIN = Path(sys.argv[1]).resolve(), sys.argv[2]
FAULT = FOLDER / "fault"
VERSIONS = ["1.0.0", "1.1.0"]


def tarball(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)


def npm(own: str) -> dict[str, bytes]:
    served, versions = {}, {}
    for version in VERSIONS:
        about = {"name": "greeting", "version": version}
        path = f"/npm/greeting/-/greeting-{version}.tgz"
        served[path] = tarball(
            {
                "package/package.json": json.dumps(about),
                "package/index.js": f"module.exports = 'hello {version}';",
            }
        )
        digest = base64.b64encode(hashlib.sha512(served[path]).digest()).decode()
        dist = {"tarball": own + path, "integrity": f"sha512-{digest}"}
        versions[version] = {**about, "dist": dist}
    index = {"name": "greeting", "versions": versions, "dist-tags": {"latest": "1.1.0"}}
    return {**served, "/npm/greeting": json.dumps(index).encode()}


def pypi(other: str) -> dict[str, bytes]:
    served, links = {}, ""
    for version in VERSIONS:
        packed, info = io.BytesIO(), f"greeting-{version}.dist-info"
        with zipfile.ZipFile(packed, "w") as wheel:
            wheel.writestr("greeting.py", f"print('hello {version}')")
            about = f"Metadata-Version: 2.1\nName: greeting\nVersion: {version}\n"
            wheel.writestr(f"{info}/METADATA", about)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        name = f"greeting-{version}-py3-none-any.whl"
        served[f"/files/{name}"] = packed.getvalue()
        digest = hashlib.sha256(packed.getvalue()).hexdigest()
        links += f'<a href="{other}/files/{name}#sha256={digest}">{name}</a>'
    return {**served, "/pypi/simple/greeting/": f"<!DOCTYPE html>{links}".encode()}


def cargo(other: str) -> dict[str, bytes]:
    served, lines = {}, ""
    for version in VERSIONS:
        manifest = f'[package]\nname = "greeting"\nversion = "{version}"\n'
        top = f"greeting-{version}"
        crate = tarball({f"{top}/Cargo.toml": manifest, f"{top}/src/lib.rs": ""})
        served[f"/files/greeting/{version}/download"] = crate
        about = {"name": "greeting", "vers": version, "deps": [], "features": {}}
        lines += json.dumps({**about, "cksum": hashlib.sha256(crate).hexdigest()})
        lines += "\n"
    served["/cargo/config.json"] = json.dumps({"dl": f"{other}/files"}).encode()
    return {**served, "/cargo/gr/ee/greeting": lines.encode()}


class Handler(BaseHTTPRequestHandler):
    served: dict[str, bytes]

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        expected = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
        is_known = self.headers.get("authorization") in (expected, f"Bearer {LOGIN}")
        is_pull = self.path.endswith("/pulls")
        entry = {"method": self.command, "path": self.path, "signed_in": is_known}
        with (FOLDER / "forge.log").open("a") as log:
            pull = json.loads(body) if is_pull else None
            print(json.dumps({**entry, "pull": pull}), file=log)
        if not is_known and not self.path.startswith("/files/"):
            self.answer(401, b"")
        elif ".git/" in self.path:
            self.git(body)
        elif is_pull:
            self.answer(201, b'{"number": 1, "html_url": "https://forge.example/1"}')
        elif self.path in self.served:
            self.answer(200, self.served[self.path])
        else:
            self.answer(404, b"")

    do_POST = do_PUT = do_GET

    def git(self, body: bytes) -> None:
        fault = FAULT.read_text() if FAULT.exists() else ""
        path, _, query = self.path.partition("?")
        if fault == "read-only" and "receive-pack" in self.path:
            return self.answer(403, b"")
        strikes = bool(fault) and path.endswith("receive-pack")
        if strikes:
            FAULT.write_text("down" if fault == "go-down" else "")
        if fault == "down" or (strikes and fault == "lose-request"):
            return None
        variables = {
            "PATH": "/usr/bin:/bin",
            "GIT_PROJECT_ROOT": str(FOLDER),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("git-protocol", ""),
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
        }
        backend = ["git", "http-backend"]
        said = subprocess.check_output(backend, input=body, env=variables)
        if not strikes:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + said)
        return None

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    own, other = (
        f"http://{it}:{server.server_port}" for it in ("127.0.0.1", "localhost")
    )
    Handler.served = npm(own) | pypi(other) | cargo(other)
    print(own, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
