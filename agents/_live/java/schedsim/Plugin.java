package schedsim;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What `spark.plugins` names. It uses little of Spark, so that it loads on any version. */
public final class Plugin implements SparkPlugin {
  static final Logger LOG = LoggerFactory.getLogger(Plugin.class);

  @Override
  public DriverPlugin driverPlugin() {
    return new Driver();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return null;
  }

  private static final class Driver implements DriverPlugin {
    private final AtomicBoolean over = new AtomicBoolean();
    private SparkContext spark;
    private volatile Deployment deployment;

    @Override
    public java.util.Map<String, String> init(SparkContext context, PluginContext plugin) {
      spark = context;
      // Executors load every plug-in that is named, and they lack the jar if `--jars` was given.
      String others = Arrays.stream(context.conf().get("spark.plugins", "").split(","))
                          .filter(name -> !name.trim().equals(Plugin.class.getName()))
                          .collect(Collectors.joining(","));
      context.conf().set("spark.plugins", others);
      return java.util.Collections.emptyMap();
    }

    /** The first call at which Spark has a task scheduler. */
    @Override
    public void registerMetrics(String application, PluginContext plugin) {
      try {
        deployment = new Deployment(spark, this::giveUp);
        deployment.start(plugin.metricRegistry());
      } catch (Exception | LinkageError fault) {
        giveUp(fault);
      }
    }

    @Override
    public void shutdown() {
      if (!over.getAndSet(true)) {
        stop("");
      }
    }

    private void giveUp(Throwable fault) {
      if (!over.getAndSet(true) && !spark.isStopped()) {
        String cause = fault instanceof IllegalStateException ? fault.getMessage() : "" + fault;
        LOG.warn("sched-sim: back to Spark's own order: {}", cause);
        stop("" + cause);
      } else {
        stop("");
      }
    }

    private void stop(String fault) {
      try {
        if (deployment != null) {
          deployment.stop(fault);
        }
      } catch (Exception | LinkageError error) {
        LOG.debug("sched-sim: while stopping", error);
      }
    }
  }
}
