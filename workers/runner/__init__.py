"""The runner: a warm process, in its own group, that runs yt-dlp and ffmpeg for one slot.

Killing the group is the one cancellation that works in every state. The slot calls functions in it with `Runner.call`.
"""
