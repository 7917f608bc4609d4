"""A learned scheduler, and the reasons for one of its decisions."""

from agents._actor.scheduler import PolicyScheduler
from agents._actor.scores import Decision, explain_decision
