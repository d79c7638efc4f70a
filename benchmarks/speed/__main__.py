import argparse

from benchmarks.speed.collection import conversions, files
from benchmarks.speed.footprint import idle, large, library
from benchmarks.speed.jobs import burst, encoding, scaling, single
from benchmarks.speed.link import link
from benchmarks.speed.owner import owner
from benchmarks.speed.prefetch import prefetch
from benchmarks.speed.serving import serving
from benchmarks.speed.voice import voice

_JOBS = (single, burst, encoding, link, prefetch, scaling, conversions, voice)
PARTS = {part.__name__: part for part in (*_JOBS, serving, idle, library, large, files, owner)}

parser = argparse.ArgumentParser(description="Run it while nothing else does. All parts take about 40 minutes.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
names = parser.parse_args().parts or list(PARTS)
if unknown := set(names) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
for name in names:
    for row in PARTS[name]():
        print(row, flush=True)
