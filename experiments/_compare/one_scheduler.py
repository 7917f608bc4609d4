"""The scheduler of a command that runs only one."""

from experiments._compare.compare import configured_schedulers
from experiments._config.settings import Config
from experiments._systems.lookup import SYSTEM_SETTINGS
from sched_sim import Scenario, Scheduler


def scheduled(scenario: Scenario, config: Config, name: str) -> tuple[Scenario, Scheduler]:
    """The name of a system's setting may change the scenario too."""
    if setting := SYSTEM_SETTINGS.get(name):
        return setting.apply(scenario)
    return scenario, configured_schedulers(scenario, config, [name])[name]
