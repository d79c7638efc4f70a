import html
import re
import shutil
from contextlib import contextmanager

import requests
from dotenv import dotenv_values

from roadie.library.index import Index
from roadie.library.songs import Library
from roadie.library.storage import Storage
from roadie.settings.groups import StorageSettings
from sandbox.cluster import wait_until
from sandbox.machine import free_address
from tests.support import PATIENCE


class Client(requests.Session):
    """A browser without a script, which follows no redirect unless told to."""

    def __init__(self, base_url):
        super().__init__()
        self.base_url = base_url
        self.token = ""

    def request(self, method, url, **options):
        options |= {"allow_redirects": False, "timeout": PATIENCE}
        response = super().request(method, f"{self.base_url}/console/{url}", **options)
        if found := re.search(r'name="csrf" value="([^"]+)"', response.text):
            self.token = found[1]
        return response

    def submit(self, url, headers=None, files=None, **fields):
        return self.post(url, data={"csrf": self.token, **fields}, headers=headers, files=files)

    def try_password(self, password, headers=None):
        self.get("login")
        return self.submit("login", headers, password=password)

    def is_signed_in(self):
        return self.get("").status_code == 200


def signed_in(cluster, base_url=None):
    client = Client(base_url or cluster.base_url)
    client.try_password(cluster.console_password)
    assert client.is_signed_in()
    return client


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def media_token(cluster):
    return dotenv_values(cluster.folder / ".env")["ROADIE_MEDIA_TOKEN"]


def library_of(cluster):
    return Library(Storage(StorageSettings(data_dir=cluster.data_dir)))


def stock(cluster, youtube, tracks):
    """Put playable songs in the library."""
    for track in tracks:
        draft = shutil.copy(youtube.folder / "merged.mp4", cluster.data_dir / "draft.mp4")
        Index(cluster.redis).put([library_of(cluster).publish(track, draft)])


@contextmanager
def another_server(cluster, **settings):
    """The address of a second media server, as on another machine."""
    bind = free_address()
    process = cluster.role("serve", ROADIE_BIND=bind, **settings)

    def answers():
        try:
            return requests.get(f"http://{bind}/healthz", timeout=PATIENCE).ok
        except requests.ConnectionError:
            return False

    wait_until(answers, "the server to start")
    try:
        yield f"http://{bind}"
    finally:
        process.terminate()
        process.wait()
