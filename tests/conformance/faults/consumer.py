"""Faults in what a consumer takes, and in its claims."""

import os
import shutil
import time
from contextlib import suppress

from tests.conformance.faults import breaks
from tests.conformance.reference import Reference
from tests.conformance.reference.consumer import TICKET, Claim, age


@breaks("DIR-2", "if it is a symlink", "consumer/symlinked-claims-folder")
class ClaimsThroughASymlink(Reference):
    def own_folder(self, path):
        return self.make_folder(path) if path.name == ".claims" else super().own_folder(path)


@breaks("NAME-3", "MUST take artifacts oldest first", "consumer/oldest-first")
class GoesByTheAlphabet(Reference):
    def oldest_first(self, paths):
        return sorted(paths)


@breaks("NAME-3", "by the time in the name", "consumer/oldest-first")
class IgnoresTheTimeInAName(Reference):
    def time_in_name(self, name):
        return None


@breaks("NAME-3", "read as UTC", "consumer/time-in-a-name-is-utc")
class ReadsNamesAsLocalTime(Reference):
    def time_in_name(self, name):
        return super().time_in_name(name, zone=None)


@breaks(
    "NAME-3", "otherwise by modification time", "consumer/oldest-first", also="SUB-3 TAKE-1 TAKE-5"
)
class PutsOtherNamesFirst(Reference):
    def modified(self, path):
        return 0


@breaks("PUB-6", "MUST carry out steps 3 and 4", "concurrent/producer-died-before-its-event")
class LogsNoOrphanedEvent(Reference):
    def recover_events(self):
        pass


@breaks("PUB-6", "is older than the lease", "concurrent/producer-still-at-work")
class OvertakesALiveProducer(Reference):
    def is_orphan(self, note):
        return note.with_suffix("").stat().st_nlink > 1


@breaks("PUB-6", "has more than one link", "concurrent/producer-died-before-its-link")
class LogsWhatWasNeverPublished(Reference):
    def is_orphan(self, note):
        return age(note) > self.lease


@breaks("PUB-6", "both the lease and 60 seconds", "concurrent/producer-has-not-linked-yet")
class ClearsStagingTooSoon(Reference):
    def recover_events(self):
        super().recover_events()
        for path in (self.spool.pending / ".tmp").iterdir():
            if age(path) > self.lease:
                path.unlink()


@breaks("TAKE-1", "in any letter case", "consumer/extensions-and-names")
class WantsLowerCase(Reference):
    def is_artifact_name(self, name):
        return super().is_artifact_name(name) and name.rpartition(".")[2].islower()


@breaks("TAKE-1", "do not start with a dot", "consumer/other-entries-stay")
class TakesDotFiles(Reference):
    def is_artifact_name(self, name):
        return super().is_artifact_name(name.lstrip("."))


@breaks("TAKE-1", "MUST leave all else alone", "consumer/other-entries-stay", also="SUB-3")
class TakesAnyExtension(Reference):
    def is_artifact_name(self, name):
        return not name.startswith(".")


@breaks("VER-3", "MUST take only the versions that it knows", "consumer/later-version-stays")
class TakesEveryVersion(Reference):
    def candidates(self):
        return super().candidates() + list(self.spool.pending.glob("v[0-9]*/*.yaml"))


@breaks("TAKE-2", "MUST NOT follow a symlink", "consumer/symlink-is-not-followed")
class FollowsSymlinks(Reference):
    def is_regular(self, path):
        return path.is_file()


@breaks("TAKE-2", "or open anything but a regular file", "consumer/fifo-is-not-even-probed")
class OpensBeforeItLooks(Reference):
    def is_regular(self, path):
        with suppress(OSError):
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
        return super().is_regular(path)


@breaks("TAKE-3", "An empty file MUST be left", "consumer/empty-file-waits")
class GivesAnEmptyFileOneSecond(Reference):
    seconds_for_an_empty_file = 1


@breaks("TAKE-3", "for 1 second", "consumer/half-written-file-is-not-taken")
class TakesFilesAtOnce(Reference):
    seconds_for_a_file = 0


@breaks("TAKE-3", "waits that second out", "consumer/fresh-file-is-waited-for")
class LeavesFreshFilesBehind(Reference):
    def has_settled(self, path):
        return self.seconds_to_wait(path) <= 0


@breaks("TAKE-4", "the emission type that its name starts with", "consumer/fails-an-emission")
class TakesEveryEmissionForAManifest(Reference):
    def read_artifact(self, claim):
        is_seed = self.spool.direction == "seeds"
        return self.load(claim.path, "seed" if is_seed else "mistake_manifest")


@breaks("TAKE-4", "MUST stay in `pending/`", "consumer/unknown-emission-type-stays")
class FailsUnknownTypes(Reference):
    def contract_for(self, name):
        return super().contract_for(name) or "mistake_manifest"


@breaks(
    "TAKE-5",
    "fails without reaching the handler",
    "consumer/invalid-seed-fails",
    also="FIN-1 FIN-3 FIN-4 TAKE-4",
)
class HandlesInvalidSeeds(Reference):
    def decide(self, claim):
        document, cause = super().decide(claim)
        if document is None:
            self.handler(claim.name, {})
        return document, cause


@breaks(
    "TAKE-5", "one whose handler fails fails too", "consumer/handler-failure", also="FIN-4 FIN-5"
)
class IgnoresTheHandlersFailure(Reference):
    def run_handler(self, claim, document):
        super().run_handler(claim, document)


@breaks("TAKE-5", "Neither may keep a later artifact", "consumer/handler-failure", also="FIN-3")
class StopsAtTheFirstFailure(Reference):
    def has_settled(self, path):
        return not any(self.spool.failed.glob("*")) and super().has_settled(path)


@breaks(
    "CLAIM-1", "Before it reads an artifact", "consumer/claim-comes-before-reading", also="FIN-1"
)
class ReadsBeforeItClaims(Reference):
    def take(self, path):
        path.read_bytes()
        return super().take(path)


@breaks("CLAIM-1", "MUST make a folder with state", "concurrent/claim-is-visible-while-handling")
class PadsTheDeadline(Reference):
    def first_ticket(self):
        return f"working-1-{self.deadline():020}-{self.token()}"


@breaks("CLAIM-1", "attempt 1", "consumer/claim-comes-before-reading")
class CountsAttemptsFromZero(Reference):
    def first_ticket(self):
        return super().first_ticket().replace("-1-", "-0-")


@breaks("CLAIM-1", "one **lease** from now", "concurrent/claim-is-visible-while-handling")
class SetsDeadlinesByLocalTime(Reference):
    def deadline(self):
        return super().deadline() + time.localtime().tm_gmtoff * 1000


@breaks("CLAIM-1", "rename the artifact into it", "consumer/claim-comes-before-reading")
class CopiesIntoItsClaim(Reference):
    def move_in(self, path, claim):
        shutil.copy(path, claim.path)
        path.unlink(missing_ok=True)


@breaks("CLAIM-1", "it removes the folder", "concurrent/competing-consumers")
class LeavesTheFolderOfALostRace(Reference):
    def take(self, path):
        claim = Claim(self.claims / self.first_ticket(), path.name)
        claim.folder.mkdir(self.folder_mode)
        time.sleep(0.005)  # A slow disk.
        self.move_in(path, claim)
        return claim


@breaks("CLAIM-2", "MUST rename the folder", "concurrent/slow-handler-keeps-its-lease")
class NeverRenews(Reference):
    def renew(self, claim):
        pass


@breaks("CLAIM-2", "still to come MUST be left alone", "concurrent/live-claim-is-left-alone")
class StealsLiveClaims(Reference):
    def has_expired(self, folder):
        return True


@breaks("CLAIM-3", "MUST take over every expired claim", "concurrent/killed-consumer", also="FIN")
class NeverTakesOver(Reference):
    def has_expired(self, folder):
        return False


@breaks("CLAIM-3", "to the next attempt", "concurrent/takeover-renames-the-claim")
class KeepsTheAttempt(Reference):
    def next_attempt(self, claim):
        self.rename(claim)


@breaks("CLAIM-3", "and a new deadline", "concurrent/takeover-renames-the-claim")
class TakesOverWithAPastDeadline(Reference):
    def next_attempt(self, claim):
        self.rename(claim, attempt=int(claim["attempt"]) + 1, deadline=10**12)


@breaks(
    "CLAIM-3",
    "same state and token",
    "concurrent/expired-claim-keeps-its-token",
    also="FIN-5 FIN-6",
)
class TakesOverWithANewToken(Reference):
    def next_attempt(self, claim):
        self.rename(claim, attempt=int(claim["attempt"]) + 1, token=self.token())


@breaks("CLAIM-3", "It removes an empty one", "concurrent/empty-expired-claim")
class LeavesEmptyClaims(Reference):
    def is_claim(self, folder):
        return super().is_claim(folder) and any(folder.iterdir())


@breaks("CLAIM-3", "MUST be left alone", "concurrent/other-entries-among-the-claims")
class TidiesTheClaimsFolder(Reference):
    def is_claim(self, folder):
        if folder.is_file():
            folder.unlink()
        return super().is_claim(folder)


@breaks("CLAIM-3", "that are not such folders", "concurrent/symlinked-claim")
class FollowsASymlinkedClaim(Reference):
    def is_claim(self, folder):
        return TICKET.fullmatch(folder.name) and folder.is_dir()


@breaks("CLAIM-4", "attempt 6 MUST fail", "concurrent/handler-is-killed-five-times")
class TriesForEver(Reference):
    most_attempts = 1000


@breaks(
    "CLAIM-4", "would reach attempt 6", "concurrent/expired-claim-keeps-its-token", also="CLAIM-3"
)
class GivesUpEarly(Reference):
    most_attempts = 4


@breaks("CLAIM-6", "MUST leave it alone", "concurrent/lost-claim-is-left-alone")
class GoesOnWithALostClaim(Reference):
    def commit(self, claim, document, cause):
        [path] = self.claims.glob(f"*/{claim.name}")
        claim.folder = path.parent
        super().commit(claim, document, cause)
