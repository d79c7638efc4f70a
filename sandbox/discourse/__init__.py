"""A stand-in for a Discourse forum: its posts, message bus, API keys and rules for replies."""

from sandbox.discourse.api import Api
from sandbox.discourse.clock import SimulatedClock
from sandbox.discourse.forum import Forum, Paging, Visibility
from sandbox.discourse.keys import ADMIN_KEY, BOT, USER_KEY
from sandbox.discourse.server import DiscourseServer

__all__ = ["ADMIN_KEY", "BOT", "USER_KEY", "Api", "DiscourseServer", "Forum", "Paging", "SimulatedClock", "Visibility"]
