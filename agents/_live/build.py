"""Compiling the plug-in against the user's own Spark."""

import io
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import InputError

SOURCE = Path(__file__).parent / "java"

_CORE_JAR = re.compile(r"spark-core_2\.\d+-(\d+)\.(\d+)\..*\.jar")
_LINES_OF_A_MESSAGE = 12


@dataclass(frozen=True)
class Spark:
    jars: Path
    major: int
    minor: int

    @property
    def release(self) -> str:
        return f"{self.major}.{self.minor}"


def find_spark(home: Path | None = None) -> Spark:
    """Look in `home`, or else in SPARK_HOME, in pyspark and beside spark-submit."""
    home = home or _default_home()
    for jar in sorted([*home.glob("jars/spark-core_*.jar"), *home.glob("spark-core_*.jar")]):
        if found := _CORE_JAR.fullmatch(jar.name):
            spark = Spark(jar.parent, int(found[1]), int(found[2]))
            if spark.release != "3.5" and spark.major != 4:
                raise InputError(
                    f"{home}: holds Spark {spark.release}, and the plug-in is for 3.5 and 4.x"
                )
            return spark
    raise InputError(f"{home}: holds no jars/spark-core_*.jar, so it is no Spark installation")


def _default_home() -> Path:
    if home := os.environ.get("SPARK_HOME"):
        return Path(home)
    if (pyspark := find_spec("pyspark")) and pyspark.origin:
        return Path(pyspark.origin).parent
    if submit := shutil.which("spark-submit"):
        return Path(submit).resolve().parents[1]
    raise InputError("Spark was not found; give the folder that holds its jars with --spark-home")


def compile_java(
    spark: Spark, sources: Sequence[Path], classes: Path, options: Sequence[str] = ()
) -> None:
    java_home = os.environ.get("JAVA_HOME")
    javac = (java_home and shutil.which("javac", path=Path(java_home, "bin"))) or shutil.which(
        "javac"
    )
    if not javac:
        raise InputError(
            "javac was not found; install a JDK, such as openjdk-17-jdk-headless, and put it on "
            "PATH or in JAVA_HOME"
        )
    # Java 8 is the oldest that Spark 3.5 runs on.
    command = [javac, "-source", "8", "-target", "8", "-encoding", "UTF-8", "-proc:none"]
    command += ["-sourcepath", str(SOURCE / "headers"), "-Xprefer:source", "-implicit:none"]
    command += ["-cp", str(spark.jars / "*"), "-d", str(classes), "-Xlint:-options", *options]
    done = subprocess.run([*command, *sources], capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = f"the plug-in does not compile against Spark {spark.release} in {spark.jars}"
        if "class file has wrong version" in done.stderr:
            raise InputError(f"{cause}: {javac} is older than the Java that this Spark needs")
        raise InputError(
            "\n  ".join([f"{cause}:", *done.stderr.splitlines()[:_LINES_OF_A_MESSAGE]])
        )


def build_jar(spark: Spark, deployment: str, options: Sequence[str] = ()) -> bytes:
    """Return the jar, with `deployment` in it as the file that Deployment.java reads."""
    jar = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        compile_java(spark, sorted(SOURCE.glob("schedsim/*.java")), Path(folder), options)
        for path in sorted(Path(folder).rglob("*.class")):
            archive.write(path, path.relative_to(folder))
        archive.writestr("schedsim/deployment.json", deployment)
    return jar.getvalue()


def lint() -> None:
    """Fail on any warning. A user's build does not, as a newer JDK may warn of more."""
    build_jar(find_spark(), "", ["-Werror", "-Xlint:all,-options,-path,-classfile"])
