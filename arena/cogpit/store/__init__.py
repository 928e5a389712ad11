"""All that a run keeps: its database with typed state, what identifies a player, and the upgrades of old formats."""

from cogpit.store.competition import (
    COMPETITION_FILE,
    UPLOAD_FILE,
    BoardResult,
    CompetitionRecord,
    Entrant,
    Phase,
    Upload,
    UploadState,
    read_record,
    write_record,
)
from cogpit.store.copies import COPIES, read_seed
from cogpit.store.identity import Identity, service_of
from cogpit.store.improvement import Proposal, SearchRecord, SearchTest
from cogpit.store.locking import lock_folder
from cogpit.store.marks import EARLIER_WORDING, NO_MODEL, Mark
from cogpit.store.old_matches import attempts_in
from cogpit.store.recognition import Recognition, is_shared
from cogpit.store.results import (
    MATCHES,
    WASTED,
    Damaged,
    Effort,
    has_whole_replay,
    match_folder,
    read_results,
)
from cogpit.store.schedule import BASELINE_MARK, Row, Schedule, Scheduled, digest, mark_of, seed_index_of
from cogpit.store.state import Dropped, Refusal, Round, State, Terms
from cogpit.store.store import Store, is_league, is_study
from cogpit.store.study import Cell, Level, Player, StudyRecord

__all__ = [
    "BASELINE_MARK",
    "COMPETITION_FILE",
    "COPIES",
    "EARLIER_WORDING",
    "MATCHES",
    "NO_MODEL",
    "UPLOAD_FILE",
    "WASTED",
    "BoardResult",
    "Cell",
    "CompetitionRecord",
    "Damaged",
    "Dropped",
    "Effort",
    "Entrant",
    "Identity",
    "Level",
    "Mark",
    "Phase",
    "Player",
    "Proposal",
    "Recognition",
    "Refusal",
    "Round",
    "Row",
    "Schedule",
    "Scheduled",
    "SearchRecord",
    "SearchTest",
    "State",
    "Store",
    "StudyRecord",
    "Terms",
    "Upload",
    "UploadState",
    "attempts_in",
    "digest",
    "has_whole_replay",
    "is_league",
    "is_shared",
    "is_study",
    "lock_folder",
    "mark_of",
    "match_folder",
    "read_record",
    "read_results",
    "read_seed",
    "seed_index_of",
    "service_of",
    "write_record",
]
