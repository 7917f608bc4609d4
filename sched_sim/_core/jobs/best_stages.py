"""Finding a job's best open stages, without a look at every stage of a wide job.

Such a job has a tournament tree in `State.stage_trees`, with a leaf per entry of its list of open
stages. It is built when a scheduler first asks, for the order that it asks for.
"""

from enum import IntEnum

from sched_sim._core.rows import JobRow
from sched_sim._core.state import NONE, StageNode, State
from sched_sim.jit.kernels import inlined, kernel

WIDE = 64  # a job with more open stages than this gets a tree


class StageOrder(IntEnum):
    """Runnable stages go first, except by rank."""

    POSITION = 1
    PATH = 2  # most work on a path from it, then by position
    PATH_AS_LISTED = 3  # the same, then by its place in the list of open stages
    RANK = 4  # highest upward rank


@inlined
def _precedes(s: State, slot: int, other: int, order: int) -> bool:
    a, b = s.stages[slot], s.stages[other]
    if order == StageOrder.RANK:
        return a.upward_rank > b.upward_rank
    if (a.unended_parents == 0) != (b.unended_parents == 0):
        return a.unended_parents == 0
    if order != StageOrder.POSITION and a.path_work != b.path_work:
        return a.path_work > b.path_work
    return a.open_index < b.open_index if order == StageOrder.PATH_AS_LISTED else slot < other


@inlined
def _node(s: State, job: JobRow, index: int) -> StageNode:
    return s.stage_trees[2 * job.first_stage + index]


@inlined
def _set_leaf(s: State, job: JobRow, open_index: int) -> None:
    leaf = _node(s, job, (1 << job.size_class) + open_index)
    leaf.best, leaf.fits, leaf.runnable_fits = NONE, 0, 0
    if open_index < job.open_stages:
        leaf.best = s.stage_lists[job.first_stage + open_index].open
        leaf.fits = s.stages[leaf.best].fits
        leaf.runnable_fits = 0 if s.stages[leaf.best].unended_parents else leaf.fits


@inlined
def _play_off(s: State, job: JobRow, index: int) -> None:
    """Give an inner node the better stage of its two children."""
    node, left, right = _node(s, job, index), _node(s, job, 2 * index), _node(s, job, 2 * index + 1)
    right_wins = right.best != NONE and (
        left.best == NONE or _precedes(s, right.best, left.best, job.tree_order)
    )
    node.best = right.best if right_wins else left.best
    node.fits, node.runnable_fits = left.fits | right.fits, left.runnable_fits | right.runnable_fits


@kernel
def update_tree(s: State, job: JobRow, open_index: int) -> None:
    _set_leaf(s, job, open_index)
    index = ((1 << job.size_class) + open_index) >> 1
    while index:
        _play_off(s, job, index)
        index >>= 1


@kernel
def _build_tree(s: State, job: JobRow, order: int) -> None:
    job.tree_order = order
    for index in range(1 << job.size_class):
        _set_leaf(s, job, index)
    for index in range((1 << job.size_class) - 1, 0, -1):
        _play_off(s, job, index)


@kernel
def open_classes(s: State, job: JobRow) -> tuple[int, int]:
    """Return the bit masks of the classes that its open stages fit, and its runnable ones."""
    if job.open_stages > WIDE and not job.tree_order:
        _build_tree(s, job, StageOrder.POSITION)
    if job.tree_order:
        return _node(s, job, 1).fits, _node(s, job, 1).runnable_fits
    fits = runnable_fits = 0
    for index in range(job.open_stages):
        stage = s.stages[s.stage_lists[job.first_stage + index].open]
        fits |= stage.fits
        if stage.unended_parents == 0:
            runnable_fits |= stage.fits
    return fits, runnable_fits


@inlined
def _insert(s: State, slot: int, order: int, listed: int, most: int) -> int:
    """Put a stage in its place in the shortlist, and return the list's new length."""
    hole = listed
    while hole and _precedes(s, slot, s.shortlist[hole - 1], order):
        s.shortlist[hole] = s.shortlist[hole - 1]
        hole -= 1
    s.shortlist[hole] = slot
    return min(listed + 1, most)


@kernel
def _search_tree(s: State, job: JobRow, order: int, runnable_only: bool, most: int) -> int:
    if job.tree_order != order:
        _build_tree(s, job, order)
    stack, listed, size = s.search_stack, 0, 1
    stack[0] = 1
    while size:
        size -= 1
        index = stack[size]
        node = _node(s, job, index)
        if not (node.runnable_fits if runnable_only else node.fits) & s.meta.offer_classes:
            continue
        if listed == most and not _precedes(s, node.best, s.shortlist[most - 1], order):
            continue
        if index >> job.size_class:
            listed = _insert(s, node.best, order, listed, most)
        else:
            winner = 2 * index + (_node(s, job, 2 * index).best != node.best)
            stack[size], stack[size + 1] = winner ^ 1, winner
            size += 2
    return listed


@kernel
def list_best_stages(s: State, job: JobRow, order: int, runnable_only: bool, most: int) -> int:
    """Put the best that fit the offer into `State.shortlist`, up to WIDE, and return how many."""
    if job.open_stages > WIDE:
        return _search_tree(s, job, order, runnable_only, most)
    listed = 0
    for index in range(job.open_stages):
        slot = s.stage_lists[job.first_stage + index].open
        stage = s.stages[slot]
        if stage.fits & s.meta.offer_classes and not (runnable_only and stage.unended_parents):
            listed = _insert(s, slot, order, listed, most)
    return listed
