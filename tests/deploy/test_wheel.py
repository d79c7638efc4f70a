import os
import subprocess
import sys
import sysconfig

from tests.support import CHECKOUT

SPAWN_AS_ON_MACOS = (
    "import billiard, multiprocessing as it; [each.set_start_method('spawn', True) for each in (billiard, it)]"
)


def test_the_demo_passes_from_a_wheel_with_spawned_children_whatever_the_users_settings(tmp_path):
    """In a fresh environment that borrows only the dependencies of this one."""
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (site_packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{SPAWN_AS_ON_MACOS}\n")
    (tmp_path / ".env").write_text("ROADIE_MAX_SONG_SECONDS=1\n")

    result = subprocess.run(
        [python.with_name("roadie"), "demo", "--check"],
        cwd=tmp_path,
        env=os.environ | {"ROADIE_REDIS_URL": "redis://127.0.0.1:9"},
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert "no rule broken" in result.stdout
