from poller.intake import Intake
from roadie.settings.groups import PollerSettings, load


def test_a_full_page_is_followed_by_the_rest(services, letsdj):
    jobs = [letsdj.search(f"song {number}") for number in range(45)]
    Intake(services, load(PollerSettings)).step()
    assert [len(poll.job_ids) for poll in letsdj.polls] == [20, 20, 5]
    assert all(services.board.holds(job.id) for job in jobs)
    assert letsdj.violations == []
