"""Where the time of a diagnosis goes, by stage and cause."""

import numpy as np

from experiments._diagnose.diagnosis import CAUSES, Diagnosis
from experiments._diagnose.text import cause_names, shown_stages
from experiments._report.charts import Chart, new_figure, plain, style

_CAUSE_COLOURS = ("#E69F00", "#CC79A7", "#000000", "#D55E00", "#0072B2")
_MOST_STAGES = 12


def diagnosis_chart(found: Diagnosis) -> Chart:
    labels, times = zip(*shown_stages(found, _MOST_STAGES), strict=True)
    figure = new_figure(10, 1.6 + 0.32 * len(labels))
    axes, left_s, names = figure.subplots(), np.zeros(len(labels)), cause_names(found)
    for cause, colour in zip(CAUSES, _CAUSE_COLOURS, strict=True):
        if (seconds := np.array([time.by_cause()[cause] for time in times])).any():
            axes.barh(range(len(labels)), seconds, 0.7, left_s, color=colour, label=names[cause])
            left_s = left_s + seconds
    style(axes, "Time on the critical path (s)")
    axes.set_yticks(range(len(labels)), [plain(label, 30) for label in labels])
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    if left_s.any():
        figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return Chart("diagnosis", "Where the time goes", "The stages that take longest.", figure)
