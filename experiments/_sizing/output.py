"""An answer as text, and in a folder."""

from math import nan
from pathlib import Path

from agents.stored import parse_stored, read_bytes
from experiments._folders import SIZE_FILE, write_json
from experiments._sizing.answer import Answer, Trial
from experiments._sizing.spark_settings import (
    POOLS_FILE,
    POOLS_SETTING,
    PROPERTIES_FILE,
    SUBMIT_FILE,
    pools_xml,
    properties_text,
    submit_script,
)
from experiments._text import Blocks, Table, csv_text, number, percent, printable
from workloads.io.files import write_atomically


def answer_blocks(answer: Answer) -> Blocks:
    table = _threads_table(answer) if answer.counts_threads else _table(answer)
    worse = [note for note in answer.notes if note.startswith(("This gets worse", "The present"))]
    verdict = [_verdict(answer), _saving(answer), *worse, _next_step(answer)]
    notes = "\n".join(f"- {printable(note)}" for note in answer.notes if note not in worse)
    settings = Table(list(answer.spark_settings.items()), (0, 1), "Spark settings", heading_rows=0)
    return [" ".join(filter(None, verdict)), notes, table, settings if settings.rows else ""]


def _change_in_cost(answer: Answer) -> float:
    held = answer.present.provisioned_core_hours
    return answer.advice.provisioned_core_hours / held - 1 if answer.advice and held else nan


def _saving(answer: Answer) -> str:
    present = answer.present
    if not answer.advice or answer.counts_threads or not present.provisioned_core_hours:
        return ""
    change = _change_in_cost(answer)
    cost = f"{percent(change)} {'less' if change < 0 else 'more'} than"
    cost = cost if round(change, 3) else "as much as"
    misses = ", which misses the target" * (not present.meets)
    error = (answer.validation or {}).get("replayed_wall_error")
    sureness = "" if error is None else f"; replays of these logs are off by {error:.1%}"
    return f"That costs {cost} the present size ({present.size}){misses}{sureness}."


def _next_step(answer: Answer) -> str:
    if not answer.advice:
        return "`sched-sim diagnose` says what holds the jobs up."
    if (
        answer.present.meets
        and not answer.counts_threads
        and round(_change_in_cost(answer), 3) >= 0
    ):
        return "So keep the present size."
    how = f"To follow this, run `sh {SUBMIT_FILE}` in place of spark-submit."
    return how * bool(answer.spark_settings)


def _verdict(answer: Answer) -> str:
    wanted = " and ".join(f"{t.name} under {number(t.limit_s)} s" for t in answer.targets)
    if answer.counts_threads:
        return _threads_verdict(answer, wanted)
    if advice := answer.advice:
        cores = f"{answer.cores_per_executor:g} core{'s' * (answer.cores_per_executor != 1)}"
        executors = f"{advice.size} Spark executor{'s' * (advice.size != '1')}"
        return f"Cheapest with {wanted}: {executors} of {cores}, {advice.kind}."
    largest = max(trial.maximum for trial in answer.trials)
    return f"No cluster of up to {largest:,} Spark executors has {wanted}."


def _threads_verdict(answer: Answer, wanted: str) -> str:
    if advice := answer.advice:
        count = advice.maximum
        return (
            f"Fewest threads with {wanted}: {count:,}. Run dbt with `--threads {count}`, or set "
            f"`threads: {count}` in profiles.yml."
        )
    return f"No number of threads up to {answer.trials[-1].maximum:,} has {wanted}."


def _threads_table(answer: Answer) -> Table:
    rows = [["threads", *(f"{target.name} (s)" for target in answer.targets), "busy", ""]]
    by_count = {trial.maximum: trial for trial in (*answer.trials, answer.present)}
    for count, trial in sorted(by_count.items()):
        marks = {"present": trial is answer.present, "advised": trial == answer.advice}
        marks["misses"] = not trial.meets
        held = trial.provisioned_core_hours
        busy = f"{trial.busy_core_hours / held if held else 0:.0%}"
        said = ", ".join(word for word, applies in marks.items() if applies)
        rows.append([f"{count:,}", *map(number, trial.values_s), busy, said])
    return Table(rows, left=(len(rows[0]) - 1,))


def _closest(answer: Answer) -> Trial:
    def miss(trial: Trial) -> tuple[float, int]:
        pairs = zip(trial.values_s, answer.targets, strict=True)
        return round(max(s / max(t.limit_s, 1e-6) for s, t in pairs), 3), trial.maximum

    return min(answer.trials, key=miss)


def _table(answer: Answer) -> Table:
    shown = {
        "present": answer.present,
        "cheapest fixed": answer.fixed,
        "cheapest autoscaled": answer.autoscaled,
        "closest": None if answer.advice else _closest(answer),
    }
    has_price = answer.present.cost is not None
    targets = [target.name for target in answer.targets]
    others = [name for name in answer.present.others_s if name not in targets]
    rows = [
        ["", "Spark", "task", *targets, *others, "core-", "", *[""] * has_price, ""],
        ["", "executors", "slots", *["(s)"] * len(targets + others), "hours", "busy"],
    ]
    rows[1] += [*["cost"] * has_price, ""]
    for title, trial in shown.items():
        if trial:
            held = trial.provisioned_core_hours
            verdict = "backlog grows" if trial.backlog_grows else "misses" * (not trial.meets)
            rows.append(
                [
                    title,
                    trial.size,
                    f"{trial.maximum * answer.slots_per_executor:,}",
                    *map(number, trial.values_s),
                    *(number(trial.others_s.get(name)) for name in others),
                    number(held, 3),
                    f"{trial.busy_core_hours / held if held else 0:.0%}",
                    *[number(trial.cost, 3)] * has_price,
                    verdict,
                ]
            )
    tried = f"{len(answer.trials)} clusters were tried, under {printable(answer.scheduler)}."
    if not answer.autoscaled and any(trial.minimum is not None for trial in answer.trials):
        tried += " No autoscaled one meets the target."
    # Turned on its side, since there are more figures than clusters.
    turned = [
        [" ".join(filter(None, c[:2])).replace("core- ", "core-"), *c[2:]]
        for c in zip(*rows, strict=True)
    ]
    return Table([row for row in turned if any(row)], note=tried)


def save_answer(answer: Answer, folder: Path) -> None:
    write_json(folder / SIZE_FILE, answer.model_dump(mode="json"))
    write_derived(answer, folder)


def load_answer(folder: Path) -> Answer:
    return parse_stored(read_bytes(folder / SIZE_FILE), folder / SIZE_FILE, Answer)


def write_derived(answer: Answer, folder: Path) -> None:
    keys = ("kind", "minimum", "maximum", "provisioned_core_hours", "busy_core_hours", "cost")
    header = [*keys, *(f"{target.name} (s)" for target in answer.targets), "meets"]
    others = [name for name in answer.present.others_s if f"{name} (s)" not in header]
    header += [f"{name} (s)" for name in others]
    rows = [
        [*(getattr(t, key) for key in keys), *t.values_s, t.meets, *map(t.others_s.get, others)]
        for t in answer.trials
    ]
    write_atomically(folder / "size.csv", csv_text(header, rows))
    if answer.spark_settings:
        write_atomically(folder / PROPERTIES_FILE, properties_text(answer.spark_settings))
        write_atomically(folder / SUBMIT_FILE, submit_script(answer.spark_settings))
    if POOLS_SETTING in answer.spark_settings:
        write_atomically(folder / POOLS_FILE, pools_xml(answer))
