"""Tiny releases of yt-dlp and deno, which lean on the installed copies for everything but their version."""

import zipfile
from pathlib import Path

import yt_dlp

_INSTALLED = Path(yt_dlp.__file__).parent


def publish(folder, version, *, prelude="", change=None, deno="9.0.0"):
    """`prelude` is code that runs when this yt-dlp is imported. `change` is a file, its text and the replacement."""
    sources = {
        "yt_dlp/__init__.py": f"{prelude}\n__path__.append({str(_INSTALLED)!r})\n{_read('__init__.py')}",
        "yt_dlp/version.py": f"{_read('version.py')}\n__version__ = {version!r}\n",
    }
    if change:
        name, old, new = change
        assert old in _read(name)
        sources[f"yt_dlp/{name}"] = _read(name).replace(old, new)
        if package := name.rpartition("/")[0]:
            lean = f"__path__.append({str(_INSTALLED / package)!r})"
            sources[f"yt_dlp/{package}/__init__.py"] = f"{lean}\n{_read(f'{package}/__init__.py')}"
    extras = f'Provides-Extra: default\nProvides-Extra: deno\nRequires-Dist: deno=={deno}; extra == "deno"\n'
    _write_wheel(folder, "yt_dlp", version, sources, extras)
    _write_wheel(folder, "deno", deno, {f"deno-{deno}.data/scripts/deno": f"#!/bin/sh\necho deno {deno}\n"})


def _read(name):
    return (_INSTALLED / name).read_text()


def _write_wheel(folder, name, version, files, metadata=""):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)
