"""What the actor saw and did, as flat tables that refer to each other by row.

An episode is cut into pieces wherever the set of jobs or stages changes. A job's graph is stored
once, and so is each piece's list of jobs; a decision adds only its fast-changing counts.
"""

from enum import IntEnum
from typing import Any, NamedTuple

from sched_sim._internal import record

NODE_FEATURES = 12
MEMBER_FEATURES = 4
OFFER_FEATURES = 16
CANDIDATE_FEATURES = 32
LIMIT_FEATURES = 8
VALUE_FEATURES = 36

# Bounds that keep a decision's cost independent of the size of the system.
MOST_MEMBERS = 64
SMALLEST_JOBS = 20
LARGEST_JOBS = 4
MOST_STAGES_PER_JOB = 8
MOST_STAGES = 80
MOST_LIMITS = 48


class FeatureSet(IntEnum):
    DEFAULT = 0
    PAPER = 1
    USER_ONLY = 2


class Mode(IntEnum):
    GREEDY = 0
    SAMPLE = 1
    OBEY_TEACHER = 2


CONTROL = record(
    """
    feature_set standing limit_control
    mode seed
    imitate             # store the teacher's choice in place of the actor's
    tick next_tick      # the spacing of the critic's samples (0: none), and the next one's time
    piece_key           # the count of arrivals and ended stages when the last piece began
    label label_extra   # the teacher's candidate and executors at this decision
    nodes edges pooled summaries members pieces decisions candidates limits ticks   # rows in use
    wanted              # rows that the next graph needs in `nodes`, `edges` or `pooled`
    """,
    """
    keep_rate           # scales each decision's chance of being stored; 0 stores none
    time_unit           # of the critic's features
    """,
)
NODE = record("first_edge edges height")  # a job's nodes are stored children first
SUMMARY = record("first_pooled pooled")
PIECE = record("first_member members")
DECISION = record(
    """
    time piece
    first_candidate candidates chosen
    first_limit limits chosen_limit     # a single legal limit is not stored
    acted                               # the candidate that was carried out
    """,
    """
    log_probability
    weight              # 1 over its chance of being stored
    """,
)
CANDIDATE = record("node summary stage kind  # waiting has no node or stage")
KNOWN_JOB = record("number_plus_one summary ended_stages")
RANKED = record("slot", "key")


class Trace(NamedTuple):
    control: Any  # CONTROL, one row
    teacher: Any  # the `tuned` formula, one row
    known_jobs: Any  # KNOWN_JOB, by job slot
    stage_nodes: Any  # by stage slot
    nodes: Any  # NODE
    node_features: Any
    edges: Any  # child nodes
    pooled: Any  # the nodes of each summary: its job's unfinished stages
    summaries: Any  # SUMMARY
    members: Any  # the summaries of each piece's jobs
    member_features: Any
    pieces: Any  # PIECE
    decisions: Any  # DECISION
    offer_features: Any
    candidates: Any  # CANDIDATE
    candidate_features: Any
    limits: Any  # how many executors each limit adds
    limit_features: Any
    value_features: Any  # by tick
    ranked: Any  # RANKED scratch: rows for the smallest jobs, the largest, and one job's stages
    scores: Any  # scratch: of the current candidates or limits
