"""The settings that load the plug-in, in the forms in which Spark takes them."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from agents._live.build import Spark
from workloads.io.text import read_text


def plugin_settings(spark: Spark, jar: Path) -> dict[str, str]:
    """Each is a list, and keeps the entries that the site's defaults have for it.

    The jar is named twice, as `--jars` replaces one setting and `--driver-class-path` the other.
    """
    defaults = _site_defaults(spark)
    settings = {}
    for key, separator, own in (
        ("spark.plugins", ",", "schedsim.Plugin"),
        ("spark.jars", ",", jar.as_uri()),
        ("spark.driver.extraClassPath", os.pathsep, str(jar)),
    ):
        entries = map(str.strip, defaults.get(key, "").split(separator))
        # The site's defaults may name an earlier deployment.
        others = [entry for entry in entries if entry and not entry.endswith((own, jar.name))]
        settings[key] = separator.join([*others, own])
    return settings


def _site_defaults(spark: Spark) -> dict[str, str]:
    folder = os.environ.get("SPARK_CONF_DIR") or spark.jars.parent / "conf"
    if not (path := Path(folder, "spark-defaults.conf")).is_file():
        return {}
    text = re.sub(r"\\\n\s*", "", read_text(path))  # a line may go on in the next
    pairs = re.findall(r"(?m)^[ \t]*(spark\.[\w.]+)[ \t]*[=:]?(.*)$", text)
    return {key: re.sub(r"\\(.)", r"\1", value.strip()) for key, value in pairs}


def properties_text(settings: Mapping[str, str]) -> str:
    advice = "# Append this to spark-defaults.conf. As a --properties-file it would replace that.\n"
    lines = "".join(f"{key} {value}\n" for key, value in settings.items())
    return advice + lines.replace("\\", "\\\\")


def submit_script(settings: Mapping[str, str]) -> str:
    flags = "".join(f"  --conf {shlex.quote(f'{k}={v}')} \\\n" for k, v in settings.items())
    advice = "# Use this in place of spark-submit. The site's other defaults stay."
    return f'#!/bin/sh\n{advice}\nexec spark-submit \\\n{flags}  "$@"\n'
