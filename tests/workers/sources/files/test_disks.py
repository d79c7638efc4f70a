import fcntl
from unittest.mock import Mock

import pytest

from roadie.model.own_files import Disk, File
from tests.faults.test_crowding import hanging
from workers.sources.files import disks


def written(folder, path):
    (folder / path).parent.mkdir(exist_ok=True)
    (folder / path).write_bytes(bytes(10))
    return File(0, path, None, 10, "A song", None, None, None, False, None, "a song")


@pytest.mark.skipif(not hasattr(fcntl, "F_SETLEASE"), reason="only Linux has leases on files")
def test_a_share_that_hangs_leaves_the_folder_above_it_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(disks, "PATIENCE_SECONDS", 0.5)
    local, shared = written(tmp_path, "local.mp4"), written(tmp_path, "nas/shared.mp4")
    folder, share = Disk(0, "", "folder", True, (local,)), Disk(0, "nas/", "share", True, (shared,))
    watch, collection = disks.Watch(), Mock(disks=lambda: [folder, share])

    with hanging([tmp_path / shared.path]):
        watch.note_hang(shared)
        watch.look(collection, [tmp_path], publish=True)
        assert watch.hangs(shared)
        assert not watch.hangs(local)
        assert collection.note_unseen.call_args.args[1] == [share]
    watch.look(collection, [tmp_path], publish=True)
    assert not watch.hangs(shared)
