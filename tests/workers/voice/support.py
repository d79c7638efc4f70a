"""Hears how loud one tone is in a file, and sees what is on its screen."""

import subprocess

import numpy as np

RATE = 44100


def samples(source):
    command = ["ffmpeg", "-v", "error", "-i", source, "-af", "pan=mono|c0=c0", "-ar", str(RATE), "-f", "f32le", "-"]
    return np.frombuffer(subprocess.check_output(command), np.float32)


def level(sound, hertz, start, end):
    """In decibels below full scale."""
    part = sound[int(start * RATE) : int(end * RATE)]
    window = np.hanning(len(part))
    tone = np.exp(2j * np.pi * hertz * np.arange(len(part)) / RATE)
    return 20 * np.log10(2 * abs((part * window * tone).sum()) / window.sum() + 1e-9)


def highlighted(source):
    """For each tenth of a second, whether a line is lit."""
    small = "fps=10,scale=320:180"
    command = ["ffmpeg", "-v", "error", "-i", source, "-vf", small, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    frames = np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, 320 * 180, 3).astype(int)
    return frames, ((frames[..., 0] > 180) & (frames[..., 0] - frames[..., 2] > 80)).sum(axis=1)
