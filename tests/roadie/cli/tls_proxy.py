"""An HTTPS proxy on loopback, with a certificate that nobody trusts until told to."""

import http.client
import ssl
import subprocess
from contextlib import closing

from sandbox.serving import Handler, Server


class TlsProxy:
    """`upstream` is a `host:port`. Headers named in `dropped` pass in neither direction."""

    def __init__(self, folder):
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            ["openssl", *request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, key)
        self.upstream = None
        self.dropped = set()
        self._server = Server("127.0.0.1", 0, lambda *connection: _Forwarder(self, *connection))
        self.url = self._server.url.replace("http:", "https:")

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop()


class _Forwarder(Handler):
    def __init__(self, proxy, connection, *rest):
        self.proxy = proxy
        with proxy.tls.wrap_socket(connection, server_side=True) as secured:
            super().__init__(secured, *rest)

    def do_GET(self):  # noqa: N802
        with closing(http.client.HTTPConnection(self.proxy.upstream, timeout=30)) as upstream:
            upstream.request("GET", self.path, headers=self._passed_on(self.headers))
            response = upstream.getresponse()
            self.send(response.status, response.read(), self._passed_on(response.headers))

    def _passed_on(self, headers):
        dropped = {"content-length", *self.proxy.dropped}
        return {name: value for name, value in headers.items() if name.lower() not in dropped}
