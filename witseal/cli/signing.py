"""What the commands that sign have in common."""

from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.errors import EvidenceError
from witseal.printable import printable
from witseal.sealing.checkpoints import Signed, refusal, sign_chain
from witseal.settings.settings import Settings
from witseal.store import authorities, notaries
from witseal.store.notaries import NotaryStatus


def sign(settings: Settings, *, full: bool = False) -> Signed:
    try:
        with progress_bar("Signing") as progress:
            return sign_chain(settings.data_dir, settings.segment, full=full, progress=progress)
    except EvidenceError as error:
        raise refusal(error) from None


def send_to_notaries(settings: Settings, signed: Signed) -> list[NotaryStatus]:
    """And to the time-stamp authorities. What goes wrong is only a warning: the evidence stands without them."""
    standings = []
    if notaries.configured(settings.data_dir):
        from witseal.sealing.notary_client import submit  # The HTTP client loads slowly, and few have a notary.

        standings = submit(settings.data_dir, settings.segment, signed)
    problems = [str(each) for each in standings if each.problem]
    if authorities.configured(settings.data_dir):
        from witseal.sealing.time_stamping import stamp

        problems += [str(each) for each in stamp(settings.data_dir, signed.kept) if each.problem]
    for problem in problems:
        complain(printable(problem))
    return standings
