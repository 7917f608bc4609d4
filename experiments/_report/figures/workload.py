"""One job's DAG, and the sizes of a workload's jobs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from experiments._compare.labels import stage_labels
from experiments._report.charts import Chart, log_scale, new_figure, plain, style
from experiments._text import number
from workloads import Job, Workload
from workloads.io.errors import counted

_SMALLEST = 1e-3  # stands for zero on a logarithmic scale
_MOST_LABELLED_STAGES = 40
_MOST_VECTOR_EDGES = 5000


def dag_chart(job: Job) -> Chart:
    places = stage_places(job)
    depth, width = int(places[:, 0].max()) + 1, int(np.ptp(places[:, 1])) + 1
    is_labelled = len(job.stages) <= _MOST_LABELLED_STAGES and max(depth, width) <= 14
    figure = new_figure(np.clip(1.5 + 1.1 * depth, 8, 14), np.clip(1.6 + 0.75 * width, 3.2, 10))
    axes = figure.subplots()
    edges = np.array([(p, child) for child, s in enumerate(job.stages) for p in s.parents], int)
    curves = _curves(places, edges.reshape(-1, 2))
    is_dense = len(edges) > _MOST_VECTOR_EDGES
    thickness = np.clip(15 / (len(edges) + 1) ** 0.5, 0.1, 1)
    axes.add_collection(
        LineCollection(list(curves), colors="#999999", lw=thickness, rasterized=is_dense)
    )
    work_s = np.maximum([stage.work_s for stage in job.stages], _SMALLEST)
    size = 260 if is_labelled else np.clip(40_000 / max(depth, width) ** 2, 16, 160)
    scale = LogNorm(work_s.min() / 1.5, work_s.max() * 1.5)
    dots = axes.scatter(
        places[:, 0], places[:, 1], size, work_s, norm=scale, zorder=2, rasterized=is_dense
    )
    bar = figure.colorbar(dots, label="The stage's work (executor-seconds)", aspect=35)
    log_scale(bar.ax, "y")
    labels = stage_labels(job)
    for position, stage in enumerate(job.stages if is_labelled else ()):
        tasks = f"{stage.tasks:,} \u00d7 {number(stage.duration.nominal_s, 2)} s"
        axes.annotate(
            f"{plain(labels[position], 18)}\n{tasks}",
            tuple(places[position]),
            xytext=(0, -11),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=7.5,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
        )
    sizes = f"{counted(len(job.stages), 'stage')}, {counted(job.tasks, 'task')}"
    title = f"{plain(job.name)}\n{sizes}, critical path {number(job.critical_path_s)} s"
    title += " at mean task times"
    style(axes, "Depth: parents are to the left of their children", title=title)
    axes.set(yticks=[], xlim=(-0.6, depth - 0.4), ylim=(-0.52 * width - 0.3, 0.52 * width))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines["left"].set_visible(False)
    axes.grid(visible=False)
    return Chart("dag", "DAG", title, figure)


def stage_places(job: Job) -> np.ndarray:
    """Return (depth, height) for each stage. A stage sits near its parents, to cut crossings."""
    depths = np.zeros(len(job.stages), int)
    for position in job.topological_order:
        depths[position] = max((depths[p] + 1 for p in job.stages[position].parents), default=0)
    order = np.argsort(depths, kind="stable")
    heights = np.zeros(len(job.stages))
    for first, last in pairwise(np.searchsorted(depths[order], np.arange(depths.max() + 2))):
        layer = order[first:last]
        parents = [job.stages[position].parents for position in layer]
        pulls = [sum(heights[p] for p in own) / max(len(own), 1) for own in parents]
        heights[layer[np.argsort(pulls, kind="stable")]] = (
            np.arange(len(layer)) - (len(layer) - 1) / 2
        )
    return np.column_stack([depths, heights])


def _curves(places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """An edge that skips a layer bows, so that it does not seem to end at a stage on its way."""
    start, end = places[edges[:, 0], None], places[edges[:, 1], None]
    along = np.linspace(0, 1, 13 if len(edges) <= _MOST_VECTOR_EDGES else 2)[:, None]
    curves = start + (end - start) * along
    skipped = end[..., 0] - start[..., 0] - 1
    outwards = np.where(start[..., 1] + end[..., 1] < 0, -1, 1)
    curves[..., 1] += 0.6 * outwards * np.tanh(0.6 * skipped) * np.sin(np.pi * along[:, 0])
    return np.asarray(curves)


def sizes_chart(workload: Workload) -> Chart:
    measures: dict[str, Sequence[float]] = {
        "Work (executor-seconds)": [job.work_s for job in workload.jobs],
        "Critical path (s)": [job.critical_path_s for job in workload.jobs],
        "Tasks": [job.tasks for job in workload.jobs],
        "Stages": [len(job.stages) for job in workload.jobs],
    }
    figure = new_figure(9, 5.2)
    for axes, (label, values) in zip(figure.subplots(2, 2).flat, measures.items(), strict=True):
        sizes = np.maximum(values, _SMALLEST)
        edges = np.geomspace(sizes.min() / 1.3, sizes.max() * 1.3, 22)
        if isinstance(values[0], int):  # no bin may fall between two whole numbers
            edges = np.unique(np.append(np.floor(edges).clip(sizes.min()), sizes.max() + 1)) - 0.5
        axes.hist(sizes, edges, color="#0072B2", edgecolor="white", linewidth=0.5)
        style(axes, label, "Jobs")
        axes.set_xlim(edges[0], edges[-1])
        log_scale(axes, "x")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    title = f"{plain(workload.name, 70)}: {counted(len(workload.jobs), 'job')}"
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    return Chart("sizes", "Job sizes", title, figure)
