"""The whole product against the stand-ins, in a temporary folder."""

from sandbox.demo.stack import Stack
from sandbox.installation import StackError

__all__ = ["Stack", "StackError"]
