"""A SimPy process that submits jobs: an analyst who reads each answer before asking again."""

from sched_sim import Scenario, Simulation
from workloads import Exponential, Job, Poisson, Stage

query = Job("query", [Stage(20, Exponential(2)), Stage(1, Exponential(1), parents=[0])])


def analyst(simulation: Simulation):
    for _ in range(5):
        yield simulation.job_end(simulation.submit(query))
        yield simulation.env.timeout(30)


scenario = Scenario("synthetic", Poisson(jobs=20, load=0.5))
result = scenario.run("fair", sources=[analyst])
print("The analyst waited", result.jct_s[20:].round(1), "seconds")
