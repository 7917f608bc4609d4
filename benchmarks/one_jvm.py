"""Running the plug-in in many applications of one JVM, which is slow to start and to warm up."""

from typing import Any

JMX = {"spark.metrics.conf.driver.sink.jmx.class": "org.apache.spark.metrics.sink.JmxSink"}


class ClassPath:
    """Does for this thread's next application what spark-submit does with spark.jars."""

    def __init__(self) -> None:
        from pyspark import SparkContext

        self._gateway = SparkContext._gateway
        self._thread = self._gateway.jvm.java.lang.Thread.currentThread()
        # A loader is used again, so that its code stays compiled.
        self._loaders = {"": self._thread.getContextClassLoader()}

    def use(self, jar: str) -> None:
        if jar not in self._loaders:
            net = self._gateway.jvm.java.net
            urls = _array(self._gateway, net.URL, net.URI(jar).toURL())
            self._loaders[jar] = net.URLClassLoader(urls, self._loaders[""])
        self._thread.setContextClassLoader(self._loaders[jar])


def metric(context: Any, name: str) -> Any:
    """One of the plug-in's gauges, in an application with the settings `JMX`."""
    gateway, java = context._gateway, context._jvm.java
    bean = f"metrics:name={context.applicationId}.driver.plugin.schedsim.Plugin.{name},type=gauges"
    # py4j may not call the server's own class, only its interface.
    kinds = map(java.lang.Class.forName, ("javax.management.ObjectName", "java.lang.String"))
    interface = java.lang.Class.forName("javax.management.MBeanServer")
    getter = interface.getMethod("getAttribute", _array(gateway, java.lang.Class, *kinds))
    arguments = context._jvm.javax.management.ObjectName(bean), "Value"
    server = java.lang.management.ManagementFactory.getPlatformMBeanServer()
    return getter.invoke(server, _array(gateway, java.lang.Object, *arguments))


def _array(gateway: Any, kind: Any, *values: Any) -> Any:
    array = gateway.new_array(kind, len(values))
    for position, value in enumerate(values):
        array[position] = value
    return array
