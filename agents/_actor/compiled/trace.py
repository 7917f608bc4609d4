"""What the actor saw and did, as flat tables that refer to each other by row.

A summary stands for a job's unfinished stages, and a piece for the list of jobs, its members.
An episode is cut into pieces wherever the set of jobs or stages changes. A job's graph is stored
once for all pieces in which none of its stages ends, and each piece's list of jobs is stored once.
A decision adds only its fast-changing counts.
"""

from enum import IntEnum

from agents._actor.features.scales import Context, Value
from sched_sim.jit.tables import Matrix, Row, Table, Tables, record
from sched_sim.kernel_api import Rule

# Bounds that keep a decision's cost independent of the size of the system.
MOST_MEMBERS = 64  # jobs that the cluster's summary is pooled from
SMALLEST_JOBS = 20  # by remaining work over weight; their stages can be candidates
OLDEST_JOBS = 4  # so that a long queue hides no job for ever
MOST_STAGES_PER_JOB = 8
MOST_STAGES = 80
MOST_LIMITS = 48


class Mode(IntEnum):
    GREEDY = 0
    SAMPLE = 1
    OBEY_TEACHER = 2


class Step(IntEnum):
    """How far a decision has come, where Python takes part in it."""

    OBSERVE = 0
    CANDIDATES = 1  # they wait for their scores
    LIMITS = 2


@record
class Control(Row):
    standing: int  # whether orders are standing ones
    limit_control: int  # whether the actor chooses limits, and may wait
    paced: int  # whether times are divided by the executors' mean speed
    graphs_change: int  # otherwise a job's first graph serves all its summaries
    mode: int
    step: int
    seed: int
    least_odds: float  # against the best, of a choice that may be sampled
    lead_per_repeat: float  # of the best score over the next; 0 repeats no answer
    lead: float  # that of the candidate just picked, or 0 if that answer is not to be repeated
    # Only the lookahead, which tries out choices on copies of the run, sets the next two.
    heat: float  # added to the temperature of sampling
    skipped: int  # the next choice skips this many better ones; NONE says that none was likely
    imitate: int  # store the teacher's choice in place of the actor's
    keep_rate: float  # scales each decision's chance of being stored; 0 stores none
    piece_key: int  # the count of arrivals and ended stages when the last piece began
    label_stage: int  # of the teacher's answer to this offer
    label_kind: int  # its executor class
    label_extra: int  # the executors that it adds
    label: int  # the candidate that matches it, or NONE
    declined: int  # offers in a row,
    declined_at: int  # and the value of Meta.changes then
    wanted: int  # rows that the next graph needs in `nodes`, `edges` or `pooled`
    # The rows in use:
    nodes: int
    edges: int
    pooled: int
    summaries: int
    members: int
    pieces: int
    decisions: int
    candidates: int
    limits: int


@record
class Node(Row):
    """A job's nodes are stored children first."""

    first_edge: int
    edges: int
    height: int  # above the leaves


@record
class Span(Row):
    first: int
    count: int


@record
class Choice(Row):
    """One decision."""

    time: int
    piece: int
    first_candidate: int
    candidates: int
    chosen: int  # the candidate that training looks at: the teacher's, or else `acted`
    first_limit: int
    limits: int  # a single legal limit is not stored
    chosen_limit: int
    acted: int  # the candidate that was carried out
    log_probability: float
    weight: float  # 1 over its chance of being stored


@record
class Option(Row):
    """A candidate: a stage on a class of executors, or waiting, which has no node or stage."""

    node: int
    summary: int
    stage: int  # its slot
    kind: int  # the executor class


@record
class KnownJob(Row):
    """The latest summary that was stored for the job in a slot."""

    number_plus_one: int  # so that an empty row names no job
    summary: int
    ended_stages: int  # at that time


@record
class LastAnswer(Row):
    """To the offers of one job, or of the pool."""

    changes: int  # the value of Meta.changes then
    stage: int  # NONE for waiting
    repeats: int  # that are left


@record
class Ranked(Row):
    slot: int
    key: float


class Values(Tables):
    """The kernels of a policy's features, by column."""

    node: Table[Value]
    edge: Table[Value]
    member: Table[Value]
    offer: Table[Value]
    job: Table[Value]
    stage: Table[Value]
    limit: Table[Value]


class Trace(Tables):
    control: Control
    context: Context
    values: Values
    teacher: Rule
    known_jobs: Table[KnownJob]  # by job slot
    last_answers: Table[LastAnswer]  # by job slot
    stage_nodes: Table[int]  # by stage slot
    nodes: Table[Node]
    node_features: Matrix
    edges: Table[int]  # child nodes
    edge_features: Matrix
    pooled: Table[int]  # the nodes of each summary: its job's unfinished stages
    summaries: Table[Span]  # of `pooled`
    members: Table[int]  # the summaries of each piece's jobs
    member_features: Matrix
    pieces: Table[Span]  # of `members`
    decisions: Table[Choice]
    offer_features: Matrix
    candidates: Table[Option]
    candidate_features: Matrix
    limits: Table[int]  # how many executors each limit adds
    limit_features: Matrix
    # Scratch space:
    listed_jobs: Table[Ranked]  # whose stages are candidates
    oldest_jobs: Table[int]  # their slots
    scores: Table[float]  # of the current candidates or limits
