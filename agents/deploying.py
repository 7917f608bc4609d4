"""Writing the Spark plug-in and its settings."""

from agents._live.build import find_spark
from agents._live.deployment import JAR_FILE, SETTINGS_FILE, SUBMIT_FILE, deploy
from agents._live.settings import properties_text, submit_script
