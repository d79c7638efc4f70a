"""The real follower against the sandbox forum, on a simulated clock and without sockets."""

import math
from io import BytesIO

import requests

from poller.forum.discourse.client import Credentials, ForumClient
from poller.forum.discourse.follower import Backpressure, Follower
from poller.forum.discourse.pacing import Stopped
from sandbox.discourse import ADMIN_KEY, BOT, USER_KEY, Api, Forum, Paging, SimulatedClock

URL = "http://127.0.0.1/forum"
ADMIN = Credentials(ADMIN_KEY, BOT)
USER = Credentials(USER_KEY)
MINUTE, HOUR, DAY = 60, 3600, 86400


class StoppingClock(SimulatedClock):
    stop_at = math.inf

    def sleep(self, seconds):
        super().sleep(min(seconds, self.stop_at - self.now()))
        if self.now() >= self.stop_at:
            raise Stopped


class Simulation:
    def __init__(self, folder, paging=Paging.TODAY, credentials=ADMIN, hold_seconds=25):
        self.folder = folder
        self.credentials = credentials
        self.clock = StoppingClock()
        self.forum = Forum(paging, clock=self.clock, hold_seconds=hold_seconds)
        self.api = Api(self.forum, subfolder="/forum")
        self.is_busy = lambda post: False
        self.handled = []
        self.delays = []

    def client(self):
        return ForumClient(URL, self.credentials, self.clock, self._send)

    def follower(self, seconds):
        """A fresh process, which is stopped after so many seconds."""
        self.clock.stop_at = self.clock.now() + seconds
        return Follower(self.client(), self.folder, self._handle)

    def follow(self, seconds=MINUTE):
        self.follower(seconds).follow()

    def write(self, count):
        return [self.forum.post().id for _ in range(count)]

    def later(self, seconds, action):
        self.clock.at(self.clock.now() + seconds, action)

    def reads(self):
        return [visit for visit in self.api.visits if visit.method == "GET"]

    def statuses(self):
        return {visit.status for visit in self.api.visits}

    def _send(self, request):
        self.clock.sleep(0)
        answer = self.api.respond(request.method, request.url, request.headers, request.data)
        response = requests.Response()
        response.status_code, response.headers, response.raw = answer.status, answer.headers, BytesIO(answer.body)
        return response

    def _handle(self, post):
        if self.is_busy(post):
            raise Backpressure
        self.handled.append(post.id)
        self.delays.append(self.clock.now() - self.forum.posts[post.id - 1].created_at)


def started(folder, *args, **options):
    """A forum with some history, which the follower has already seen once."""
    simulation = Simulation(folder, *args, **options)
    simulation.write(3)
    simulation.follow(1)
    return simulation
