"""DAGs with all that makes Airflow's times hard to read. Airflow 2.10 or 3.x runs this file."""

import time
from datetime import timedelta

from airflow import DAG

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import BaseOperator
except ImportError:
    from airflow.models import BaseOperator
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator, PythonOperator
    from airflow.sensors.python import PythonSensor
    from airflow.triggers.temporal import TimeDeltaTrigger

AWAY = timedelta(seconds=30)


class Deferring(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(AWAY), method_name="resume")

    def resume(self, context, event=None):
        pass


def fail_once(ti):
    time.sleep(3)
    assert ti.try_number > 1


def is_late(dag_run):
    return time.time() > (dag_run.start_date + AWAY).timestamp()


with DAG("traps", schedule=None):
    start = EmptyOperator(task_id="start")
    join = EmptyOperator(task_id="join", trigger_rule="none_failed")
    branch = BranchPythonOperator(task_id="branch", python_callable=lambda: "taken")
    taken = BashOperator(
        task_id="taken", bash_command="sleep 2 # hunter2", pool="narrow", pool_slots=2
    )
    passed_over = BashOperator(task_id="passed_over", bash_command="sleep 100")
    mapped = BashOperator.partial(task_id="mapped", pool="narrow").expand(
        bash_command=["sleep 2", "sleep 4", "sleep 6"]
    )
    flaky = PythonOperator(task_id="flaky", python_callable=fail_once, retries=1, retry_delay=AWAY)
    sensor = PythonSensor(
        task_id="sensor", python_callable=is_late, mode="reschedule", poke_interval=AWAY.seconds
    )
    start >> [branch, mapped, flaky, sensor, Deferring(task_id="deferred")]
    branch >> [taken, passed_over] >> join >> BashOperator(task_id="last", bash_command="true")

with DAG("one_at_a_time", schedule=None, max_active_runs=1, max_active_tasks=1):
    BashOperator(task_id="short", bash_command="sleep 2")
    BashOperator(task_id="long", bash_command="sleep 5")
