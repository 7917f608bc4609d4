package schedsim;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.util.Utils;

/** Joins the parts, as the file that `sched-sim deploy` put into the jar describes them. */
final class Deployment {
  private static final long TICK_MS = 250;

  private final SparkContext spark;
  private final Consumer<Throwable> giveUp;
  private final String name;
  private final boolean watching;
  private final TaskSchedulerImpl scheduler;
  private final Tracker tracker;
  private final PolicyProcess policy;
  private final Dispatcher dispatcher;
  private final Hook hook;
  private final ScheduledExecutorService clock =
      Executors.newSingleThreadScheduledExecutor(task -> daemon(task, "sched-sim-clock"));

  Deployment(SparkContext spark, Consumer<Throwable> giveUp) throws IOException {
    JsonNode stored;
    try (InputStream file = Deployment.class.getResourceAsStream("deployment.json")) {
      stored = new ObjectMapper().readTree(file);
    }
    String builtFor = stored.get("spark").asText();
    if (!spark.version().startsWith(builtFor + ".")) {
      throw new IllegalStateException(
          "built for Spark " + builtFor + ", not " + spark.version() + "; deploy it again");
    }
    SparkConf conf = spark.getConf();
    this.spark = spark;
    this.giveUp = giveUp;
    name = stored.get("scheduler").asText();
    watching = conf.getBoolean("spark.schedsim.watch", false);
    scheduler = (TaskSchedulerImpl) spark.taskScheduler();
    List<String> command = new ArrayList<>();
    stored.get("command").forEach(word -> command.add(word.asText()));
    boolean hasPools = scheduler.schedulingMode().toString().equals("FAIR");
    tracker = new Tracker(new History(stored.get("runs")), hasPools, this::changed, giveUp);
    policy = new PolicyProcess(command, scheduler, tracker, this::revive, giveUp);
    long patienceMs = 1000 * conf.getTimeAsSeconds("spark.schedsim.patience", "60s");
    // Dynamic allocation asks for executors for tasks that a limit holds back, so none may idle.
    boolean mayIdle = !Utils.isDynamicAllocationEnabled(conf);
    double ageing = stored.get("ageing").asDouble();
    dispatcher = new Dispatcher(tracker, policy, ageing, patienceMs, mayIdle);
    hook = new Hook(scheduler, dispatcher, watching, giveUp);
  }

  static Thread daemon(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    return thread;
  }

  void start(MetricRegistry metrics) throws ReflectiveOperationException {
    countSlots();
    hook.install();
    // A queue of its own keeps slow listeners from delaying it, and it from delaying them.
    spark.listenerBus().addToQueue(tracker, "schedsim");
    spark.listenerBus().post(Status.of(name, watching, ""));
    policy.start();
    clock.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
    metrics.register("decisions", (Gauge<Long>) hook.decisionTimes::getCount);
    metrics.register("decisionMedianMicros", (Gauge<Integer>) () -> decisionMicros(0.5));
    metrics.register("decisionP99Micros", (Gauge<Integer>) () -> decisionMicros(0.99));
    metrics.register("policyDecisions", (Gauge<Long>) dispatcher::plannedOffers);
    metrics.register("policyReady", (Gauge<Boolean>) policy::isAnswering);
    metrics.register("trackedQueries", (Gauge<Integer>) tracker::size);
    Plugin.LOG.info("sched-sim: {} {}", name, watching ? "only watches" : "orders the stages");
  }

  void stop(String fault) throws ReflectiveOperationException {
    tracker.stop();
    clock.shutdown();
    policy.stop();
    hook.remove();
    if (!fault.isEmpty()) {
      spark.listenerBus().post(Status.of(name, watching, fault));
      revive();
    }
  }

  private int decisionMicros(double quantile) {
    return (int) hook.decisionTimes.getSnapshot().getValue(quantile);
  }

  private void tick() {
    try {
      countSlots();
      tracker.forgetLostQueries(System.currentTimeMillis());
      policy.endIfHung();
      String advice = hook.takeAdvice();
      if (advice != null) {
        Plugin.LOG.warn("sched-sim: {} {}", name, advice);
      }
      // A limit may have lapsed, and Spark makes no offer for that.
      if (dispatcher.takeHeld()) {
        revive();
      }
    } catch (Throwable fault) {
      giveUp.accept(fault);
    }
  }

  private void countSlots() {
    int slots =
        spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
    tracker.setSlots(Math.max(slots, 1));
  }

  private void changed() {
    policy.poke();
  }

  private void revive() {
    if (!watching && !spark.isStopped()) {
      scheduler.backend().reviveOffers();
    }
  }
}
