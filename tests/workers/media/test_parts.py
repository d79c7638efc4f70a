import subprocess
from array import array

from workers.media.ffmpeg import ffmpeg
from workers.media.parts import encode_in_parts

SECONDS = 6
# A chord, with a drum often enough that short windows meet the joins.
MUSIC = "0.2*sin(2*PI*441*t)+0.1*sin(2*PI*1234*t)+0.3*sin(2*PI*3000*t)*exp(-300*mod(t,0.083))"


def samples(path):
    return array("f", subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "f32le", "-"]))


def test_the_parts_join_in_time_and_with_no_more_error_than_one_coder_makes(tmp_path):
    ffmpeg("-f", "lavfi", "-i", f"aevalsrc='{MUSIC}':s=44100:d={SECONDS}", sound := tmp_path / "sound.wav")
    wanted = [it / 2 for it in samples(sound)]

    def worst_error(parts):
        heard = samples(encode_in_parts(sound, ["volume=0.5"], SECONDS, parts))
        assert 0 <= len(heard) - len(wanted) < 1024
        # The first frame fades in.
        return max(abs(ours - theirs) for ours, theirs in zip(heard[1024:], wanted[1024:], strict=False))

    assert worst_error(4) < 1.2 * worst_error(1) < 0.05
