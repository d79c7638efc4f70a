from mediaserver.console.views.preloads import failed_again
from roadie.model.failures import Cause, Failure
from roadie.model.jobs import Outcome
from roadie.preloads.batches import new_batch
from roadie.preloads.lists import read_text
from roadie.preloads.records import after_outcome


def test_trying_all_again_does_not_take_an_artist_for_a_title():
    batch = new_batch(read_text("Song,Artist\n,Chicago\nHello,Adele").wishes, "a test")
    batch = batch.with_lines(after_outcome(batch.preloads[1], Outcome.failed(Failure(Cause.NO_MATCH)), 0, 0))
    assert [line.text for line in failed_again(batch)] == ["Adele - Hello"]
