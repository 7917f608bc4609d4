"""What happens: the cluster, what a scheduler sees and orders, results and their validation."""

from sched_sim._cluster.cluster import (
    Autoscaler,
    CapacityChange,
    Cluster,
    Estimates,
    ExecutorClass,
    Failures,
    Limit,
    Pool,
    Stragglers,
)
from sched_sim._cluster.network import Link, Network
from sched_sim._cluster.signal import Signal, SignalView
from sched_sim._results.result import Result
from sched_sim._results.validator import ScheduleError, validate
from sched_sim._scenario import Scenario
from sched_sim._scheduling.fork import Fork
from sched_sim._scheduling.scheduler import Order, Scheduler, SchedulerError, Wait
from sched_sim._scheduling.views import ClusterView, ExecutorView, JobView, StageView, View
from sched_sim._simulation import Simulation, simulate

__all__ = [
    "Autoscaler",
    "CapacityChange",
    "Cluster",
    "ClusterView",
    "Estimates",
    "ExecutorClass",
    "ExecutorView",
    "Failures",
    "Fork",
    "JobView",
    "Limit",
    "Link",
    "Network",
    "Order",
    "Pool",
    "Result",
    "Scenario",
    "ScheduleError",
    "Scheduler",
    "SchedulerError",
    "Signal",
    "SignalView",
    "Simulation",
    "StageView",
    "Stragglers",
    "View",
    "Wait",
    "simulate",
    "validate",
]
