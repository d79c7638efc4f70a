"""This machine: its roles' processes, its private Redis and its copy of yt-dlp."""
