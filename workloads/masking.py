"""Hiding the literals and credentials in a query's text, while the query stays recognisable."""

import re
from collections.abc import Sequence
from dataclasses import replace

from workloads._model.jobs import Job

_MOST_CHARACTERS = 2000
_LABEL_CHARACTERS = 48

# The user and password of a URL, also where the text was cut short before the `@`.
_LOGIN = re.compile(r"""(://|\bjdbc:\w+:\w+:)(?:[^\s'"]+(?=@)|[^\s/'"]*:[^\s/'"]*(?=\.\.\.$))""")
_SETTING = re.compile(
    r"""(?ix)(
        (?:pass(?:word|wd|phrase|(?==))|pwd|secret|token|credentials?|signature|authorization
            |(?:access|account|api|private)[._-]?key)(?:[._-][\w.-]{0,200}|key|id)?\ *[=:]\ *
            (?:(?:bearer|basic)\ +)?+
        | --[\w-]{0,40}(?:password|secret|token|key)\ + | \bidentified\ by\ + | \bbearer\ +
        | [?&;/][\w.-]+=  # a parameter of a URL, or a partition in a path
    )(?:\{[^}]*\}?|[^\n'"`&;]{1,40}(?=;\w)|[^\s'"`&;]+)"""
)
_TOKEN = re.compile(
    r"""(?sx)
    (?P<kept>
        (?<=\w)'(?:s|t|d|m|re|ll|ve)(?=\s|$) | (?<=\w\w\ws)'(?=\ )  # apostrophes
        | "node_id":\ "[\w.]+"  # the model that dbt names in a comment
        | \b(?:id|runId)\ =\ [0-9a-f-]{36}(?=\s(?:runId|batch))(?:\sbatch\ =\ \w+)?  # of a stream
        | (?:\.[A-Za-z]+|>):[0-9]+  # the line of a call site
    )
    # A quote that runs straight into more text closes nothing. So after a stray quote too much is
    # hidden, and not too little.
    | (?P<quote>['"]) (?:\\.|(?P=quote){2}|.)*? (?:(?P=quote)(?=[\s,;)\]}|:.=<>+`]|$)|\Z)
    | \$\$.*?(?:\$\$|\Z) | [\u201c\u2018].*?(?:[\u201d\u2019]|\Z)
    | (?P<number>(?<![\w$])\.?[0-9][\w.]*)
    """
)
_START_OF_CODE = re.compile(
    r"(?i)\b(?:select|where|values|set|between|like|insert|update|delete|merge|call)\b|[=<>]|\w\("
)


def masked(text: str | None) -> str:
    """Put `?` for credentials, for quoted text, and for numbers once SQL or code has begun."""
    text = _shortened((text or "").strip(), _MOST_CHARACTERS)
    code = _START_OF_CODE.search(text)

    def mask(token: re.Match[str]) -> str:
        if token["kept"] or (token["number"] and not (code and code.start() < token.start())):
            return token[0]
        return "?" if token["number"] else "'?'"

    return without_credentials(_TOKEN.sub(mask, text))


def without_credentials(text: str) -> str:
    return _SETTING.sub(r"\1?", _LOGIN.sub(r"\1?", text))


def labelled(key: str, description: str) -> str:
    """A name such as `sql-24 query72`, from a masked description."""
    return f"{key} {_shortened(one_line(description), _LABEL_CHARACTERS)}".rstrip()


def one_line(text: str) -> str:
    """Without control characters, since names end up in tables and terminals."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3].rstrip() + "..."


def masked_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Mask the jobs that came from a Spark log and were stored with its text as it stood."""
    names, result = {}, []
    for job in jobs:
        if key := re.match(r"(?:.*?/)??(?:sql|job|job-of-stage)-[0-9]+(?= |$)", job.name):
            texts = job.attributes.keys() & {"query", "application_name", "pool"}
            texts = {name for name in texts if isinstance(job.attributes[name], str)}
            hidden = {name: masked(str(job.attributes[name])) for name in texts}
            if "query" in hidden and hidden["query"] != job.attributes["query"]:
                names[job.name] = labelled(key[0], hidden["query"])
            stages = [replace(stage, name=masked(stage.name)) for stage in job.stages]
            job = replace(job, stages=stages, attributes={**job.attributes, **hidden})
        result.append(job)
    return [
        replace(job, name=names.get(job.name, job.name), after=[names.get(n, n) for n in job.after])
        for job in result
    ]
