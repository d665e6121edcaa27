"""A server between the command and a store, which can answer 503, cut a connection or hold a request up."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLOW_DOWN = b"<Error><Code>SlowDown</Code></Error>"


class Proxy(ThreadingHTTPServer):
    """`fault` gets the number, the method and the path of each request, and returns nothing or one of these.

    "503" refuses the request. "cut" sends half of the answer. "lose" passes the request on, but answers 503.
    A status with a body is the answer. A function gets the store's headers and body, and returns others.
    """

    request_queue_size = 256

    def __init__(self, port, fault=lambda *_: None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.store_port = port
        self.fault = fault
        self.requests = []
        self.headers = []
        self.lock = threading.Lock()
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def handle_error(self, *_):
        """A client that is killed, or gives up, leaves broken connections."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def pass_on(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            number = len(self.server.requests)
            self.server.requests.append((self.command, self.path))
            self.server.headers.append(self.headers)
        fault = self.server.fault(number, self.command, self.path)
        if fault == "503":
            self.answer(503, [("Content-Length", len(SLOW_DOWN))], b"" if self.command == "HEAD" else SLOW_DOWN)
            return

        if isinstance(fault, tuple):
            status, contents = fault
            self.answer(status, [("Content-Length", len(contents))], contents)
            return

        store = http.client.HTTPConnection("127.0.0.1", self.server.store_port)
        store.request(self.command, self.path, body, dict(self.headers))
        answer = store.getresponse()
        contents = answer.read()
        store.close()
        if fault == "lose":
            self.answer(503, [("Content-Length", len(SLOW_DOWN))], SLOW_DOWN)
            return
        headers = [(name, value) for name, value in answer.getheaders() if name != "Transfer-Encoding"]
        if answer.chunked:
            headers.append(("Content-Length", len(contents)))
        if callable(fault):
            headers, contents = fault(dict(headers), contents)
            if self.command != "HEAD":
                headers = {name: value for name, value in headers.items() if name.lower() != "content-length"}
                headers["Content-Length"] = len(contents)
            headers = headers.items()
        self.close_connection = fault == "cut"
        self.answer(answer.status, headers, contents[: len(contents) // 2] if fault == "cut" else contents)

    def answer(self, status, headers, contents):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(contents)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = pass_on
