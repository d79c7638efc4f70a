"""The two programs: `programs.py FOLDER CLOCK_SPEED NAME ARGUMENTS`. Only the standard library, for a quick start."""

import argparse
import json
import os
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

TAILNET_NAME = "laptop.tail1234.ts.net"


def cloudflared(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("command", choices=["tunnel"])
    parser.add_argument("--no-autoupdate", action="store_true")
    # A quick tunnel falls back from QUIC only if it is told `auto`.
    parser.add_argument("--protocol", choices=["auto", "quic", "http2"], default="quic")
    for flag in ("--config", "--metrics", "--url"):
        parser.add_argument(flag)
    options = parser.parse_args(arguments)

    def log(level: str, text: str) -> None:
        print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), level, text, file=sys.stderr)

    if options.config:
        log("ERR", f"Configuration file {options.config} was empty")
    log("INF", "Requesting new quick Tunnel on trycloudflare.com...")
    if _mood() == "offline":
        sys.exit('failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host')
    if _mood() == "rate limited":
        log("ERR", 'Error unmarshaling QuickTunnel response: error code: 1015 status_code="429 Too Many Requests"')
        sys.exit("failed to unmarshal quick Tunnel: invalid character 'e' looking for beginning of value")
    host = f"quick-tunnel-{os.urandom(4).hex()}.trycloudflare.com"
    name = f"{host}:{_open_relay(options.url, 0, is_public=True)}"
    _publish(host, after_seconds=55 if _mood() == "slow DNS" else 25)
    log("INF", f"|  https://{name}  |")

    def metrics(client: socket.socket) -> None:
        if client.recv(65536).split()[1] == b"/quicktunnel":
            _answer(client, 200, json.dumps({"hostname": name}))
        else:
            status = 503 if _mood() == "offline" or (_mood(), options.protocol) == ("UDP blocked", "quic") else 200
            _answer(client, status, json.dumps({"status": status, "readyConnections": int(status == 200)}))

    _serve(int(options.metrics.rpartition(":")[2]), metrics)
    threading.Event().wait()


def tailscale(arguments: list[str]) -> None:
    mood = _mood()
    if mood == "no service":
        sys.exit("failed to connect to local tailscaled; it doesn't appear to be running")
    match arguments:
        case ["status", "--json", "--peers=false"]:
            state = "NeedsLogin" if mood == "signed out" else "Running"
            print(json.dumps({"BackendState": state, "Self": {"Online": mood not in ("offline", "signed out")}}))
        case ["funnel", target]:
            _funnel(target, mood)
        case _:
            sys.exit("tailscale: unknown subcommand")


def _funnel(target: str, mood: str) -> None:
    if mood == "denied":
        sys.exit(f"Access denied: serve config denied\n\nUse 'sudo tailscale funnel {target}'.")
    if mood == "port taken":
        sys.exit("sending serve config: updating config: listener already exists for port 443")
    if mood == "not enabled":
        print("\nFunnel is not enabled on your tailnet.\nTo enable, visit:")
        print("\n         https://login.tailscale.com/f/funnel?node=n1CNTRL\n")
        while _mood() == mood:
            time.sleep(0.05)
    # The address lasts.
    ports = json.loads((FOLDER / "ports").read_text())
    name = f"{TAILNET_NAME}:{ports['funnel']}"
    if mood != "relays blocked":
        _open_relay(target, ports["funnel"], is_public=True)
    if mood != "no listener":
        _open_relay(target, ports["listener"], is_public=False)
    _publish(TAILNET_NAME, after_seconds=0)
    print(f"Available on the internet:\n\nhttps://{name}/\n|-- proxy {target}\n\nPress Ctrl+C to exit.")
    threading.Event().wait()


def _publish(name: str, *, after_seconds: float) -> None:
    (FOLDER / "next-name").write_text(str(time.time() + after_seconds / CLOCK_SPEED))
    (FOLDER / "next-name").replace(FOLDER / "names" / name)


def _open_relay(origin: str, port: int, *, is_public: bool) -> int:
    tls, target = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), urlsplit(origin)
    tls.load_cert_chain(FOLDER / "certificate.pem", FOLDER / "key.pem")

    def relay(plain: socket.socket) -> None:
        with tls.wrap_socket(plain, server_side=True) as client:
            line, _, rest = client.recv(65536).partition(b"\r\n")
            if is_public and _mood() in ("offline", "unpublished"):
                _answer(client, 530, "error code: 1033")
                return
            try:
                server = socket.create_connection((target.hostname, target.port or 80))
            except OSError:
                _answer(client, 502, "Bad Gateway")
                return
            with server:
                server.sendall(line + b"\r\nConnection: close\r\nX-Forwarded-For: 127.0.0.1\r\n" + rest)
                while data := server.recv(65536):
                    client.sendall(data)

    return _serve(port, relay)


def _serve(port: int, handle: Callable[[socket.socket], None]) -> int:
    listener = socket.create_server(("127.0.0.1", port))

    def handle_quietly(client: socket.socket) -> None:
        with client, suppress(OSError):
            handle(client)

    def accept() -> None:
        while True:
            threading.Thread(target=handle_quietly, args=listener.accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


def _answer(client: socket.socket, status: int, body: str) -> None:
    client.sendall(f"HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())


def _mood() -> str:
    return (FOLDER / "mood").read_text()


if __name__ == "__main__":
    FOLDER, CLOCK_SPEED = Path(sys.argv[1]), float(sys.argv[2])
    {"cloudflared": cloudflared, "tailscale": tailscale}[sys.argv[3]](sys.argv[4:])
