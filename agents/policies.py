"""A learned scheduler, and the reasons for one of its decisions."""

from agents._actor.scheduler import PolicyScheduler
from agents._actor.scores import Candidate, Decision, explain_decision
