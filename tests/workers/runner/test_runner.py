"""A call to a runner that is broken off."""

import signal
import socket
import subprocess
from contextlib import closing

import pytest

from roadie.host.processes import command
from roadie.model.failures import Failure
from tests.faults.rig import song
from workers.runner.handle import Runner
from workers.sources.youtube.questions import extract
from workers.sources.youtube.song import make_song
from workers.sources.youtube.streams import choose


def test_the_reply_to_a_broken_call_never_answers_the_next(youtube, tmp_path):
    with closing(Runner(youtube.ytdlp_args, 10, tmp_path)) as runner:
        runner.refresh()
        video = runner.call(extract, song("first"))
        runner.on_progress = lambda _: 1 / 0
        with pytest.raises(ZeroDivisionError):
            runner.call(make_song, choose(video.streams, 720), video.seconds, tmp_path, 10**9, None)
        runner.on_progress = lambda _: None
        runner.refresh()
        with pytest.raises(Failure, match="removed"):
            runner.call(extract, "removed____")


def test_a_call_keeps_its_keyword_arguments(youtube, tmp_path):
    with closing(Runner(youtube.ytdlp_args, 10, tmp_path)) as runner:
        runner.refresh()
        assert runner.call(extract, video_id=song("keyword")).id == song("keyword")


def test_a_runner_whose_slot_has_gone_ends_without_a_word():
    ours, theirs = socket.socketpair()
    with theirs:
        ours.close()
        arguments = command("workers.runner", str(theirs.fileno()))
        ended = subprocess.run(arguments, pass_fds=[theirs.fileno()], start_new_session=True, capture_output=True)
    assert (ended.returncode, ended.stderr) == (-signal.SIGKILL, b"")
