"""Files that people try but that cannot be simulated, so that a refusal can name them."""

import re

from workloads.io.tables.table import MAX_TITLE_LINES

_NO_EDGES = "it does not say which tasks wait for which"
_NO_TIMES = "it does not say how long its tasks take"
_NEEDS_OTHERS = "it takes a folder with those about task instances, tasks and pools"
_NOT_READ = "that format is not read"

# What it is, why it will not do, and the titles that one line of its header has.
_TABLES = (
    ("a Nextflow trace", _NO_EDGES, r"hash|native_id|workdir|peak_rss|%cpu", r"task_id|realtime"),
    ("an export from Airflow", _NO_EDGES, r"dag[_ ]id", r"task[_ ]id|run[_ ]id"),
    ("Slurm's accounting", _NO_EDGES, r"jobid(raw)?", r"elapsed(raw)?|alloccpus|partition"),
    ("a Snakemake benchmark", _NO_EDGES, r"h:m:s", r"max_rss"),
    ("a Google cluster trace", _NOT_READ, r"collection_id", r"scheduling_class|instance_index"),
    ("an export of Databricks job runs", _NO_EDGES, r"run_id", r"task_key|result_state"),
)
_DOCUMENTS = (
    ("a Pegasus 5 workflow in YAML", _NOT_READ, r"(?m)^pegasus:"),
    ("an Argo workflow", _NOT_READ, r"argoproj\.io/"),
    ("a CWL workflow", _NO_TIMES, r"cwlVersion\"?:"),
    ("an HTCondor DAGMan file", _NO_TIMES, r"(?m)^JOB \S+ \S+"),
    ("a Nextflow report", _NO_EDGES, r"(?i)<title>[^<]{0,200}nextflow"),
    ("a Mermaid chart, such as Nextflow draws", _NO_TIMES, r"(?m)^flowchart [A-Z]{2}"),
    ("the source of an Airflow DAG", _NO_TIMES, r"(?m)^(from|import) airflow"),
    ("one answer of Airflow's API", _NEEDS_OTHERS, r'"(task_instances|dag_id)"\s*:'),
    ("Cromwell's metadata", _NOT_READ, r'"(workflowName|workflowProcessingEvents)"\s*:'),
    ("a trace in Chrome's format", _NO_EDGES, r'"traceEvents"\s*:'),
    ("a log in the Standard Workload Format", _NOT_READ, r"(?m)^; *(MaxJobs|MaxProcs):"),
    ("a GraphML graph", _NOT_READ, r"<graphml\b"),
)


def other_tool(head: str) -> str | None:
    """Say whose file this is and why it is refused, if its start shows that."""
    lines = (
        head.lower().split("\n")[: MAX_TITLE_LINES + 1] if head.lstrip()[:1] not in "{[<" else []
    )
    found = [(name, why) for name, why, pattern in _DOCUMENTS if re.search(pattern, head)]
    for name, why, *titles in _TABLES:
        patterns = [rf"(?<!\w)(?:{title})(?!\w)" for title in titles]
        if any(all(re.search(pattern, line) for pattern in patterns) for line in lines):
            found.append((name, why))
    return "this is {}, and {}".format(*found[0]) if found else None
