"""ffmpeg, loudness and verification. These run in a runner."""
