package schedsim;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.JobSucceeded$;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;

/** Follows the running queries through Spark's events, which can come late or not at all. */
final class Tracker extends SparkFirehoseListener {
  private static final long LOST_AFTER_MS = 6 * 3600_000L;
  private static final int MOST_QUERIES = 5000;
  private static final int MOST_CHARACTERS = 2000;

  private final History history;
  private final boolean hasPools;
  private final Runnable changed;
  private final Consumer<Throwable> giveUp;
  private final Map<String, Query> queries = new LinkedHashMap<>();
  private final Map<Integer, String> keyOfJob = new HashMap<>();
  private final Map<Integer, Query.Stage> stages = new ConcurrentHashMap<>();
  private long arrivals;
  private long endedTasks;
  private double endedS;
  private volatile double usualTaskS = 1;
  private volatile int slots = 1;
  private volatile boolean stopped;

  Tracker(History history, boolean hasPools, Runnable changed, Consumer<Throwable> giveUp) {
    this.history = history;
    this.hasPools = hasPools;
    this.changed = changed;
    this.giveUp = giveUp;
  }

  @Override
  public void onEvent(SparkListenerEvent event) {
    try {
      if (!stopped && take(event)) {
        changed.run();
      }
    } catch (RuntimeException | LinkageError fault) {
      giveUp.accept(fault);
    }
  }

  void stop() {
    stopped = true;
  }

  /** Takes no lock, so that Spark's scheduler may call it. */
  Query queryOf(int stageId) {
    Query.Stage stage = stages.get(stageId);
    return stage == null ? null : stage.query();
  }

  double usualTaskS() {
    return usualTaskS;
  }

  int slots() {
    return slots;
  }

  void setSlots(int count) {
    if (count != slots) {
      slots = count;
      changed.run();
    }
  }

  synchronized int size() {
    return queries.size();
  }

  /** Drops queries whose end Spark has dropped. One that does still run counts as unknown. */
  synchronized void forgetLostQueries(long now) {
    for (Map.Entry<String, Query> entry : new ArrayList<>(queries.entrySet())) {
      if (now - entry.getValue().lastHeardMs > LOST_AFTER_MS || queries.size() > MOST_QUERIES) {
        forget(entry.getKey());
      }
    }
  }

  /**
   * The queries, as server.py reads them. `open` has the tasks left in each stage that can take a
   * slot, by id. It comes from the scheduler, so a late event never reserves slots for nothing.
   */
  synchronized ArrayNode describe(Map<Integer, Integer> open, long originMs) {
    ArrayNode jobs = JsonNodeFactory.instance.arrayNode();
    for (Query query : queries.values()) {
      if (query.byStageId.isEmpty()) {
        continue;
      }
      ObjectNode job = jobs.addObject().put("number", query.number).put("pool", query.pool);
      job.put("query", query.description).put("kind", query.isSql ? "sql" : "job");
      job.put("arrival_s", Math.max(query.arrivalMs - originMs, 0) / 1000.0);
      ArrayNode listed = job.putArray("stages");
      Map<Query.Stage, Integer> positions = new HashMap<>();
      for (Query.Stage stage : query.stages.values()) {
        boolean isOver = stage.phase == Query.Phase.OVER;
        if (isOver && stage.ended == 0) {
          continue;
        }
        Integer left = stages.get(stage.id) == stage && !isOver ? open.get(stage.id) : null;
        int tasks = Math.max(isOver ? stage.ended : stage.tasks, left == null ? 1 : left);
        ObjectNode row = listed.addObject().put("name", stage.name).put("tasks", tasks);
        row.put("ended", left == null ? Math.min(stage.ended, tasks) : tasks - left);
        row.put("task_s", stage.taskS(usualTaskS)).put("id", left == null ? null : stage.id);
        ArrayNode parents = row.putArray("parents");
        for (Query.Stage parent : stage.parents) {
          if (positions.containsKey(parent)) {
            parents.add(positions.get(parent));
          }
        }
        positions.put(stage, positions.size());
      }
    }
    return jobs;
  }

  private synchronized boolean take(SparkListenerEvent event) {
    Query query = null;
    if (event instanceof SparkListenerTaskEnd) {
      query = endTask((SparkListenerTaskEnd) event);
    } else if (event instanceof SparkListenerStageSubmitted) {
      query = submitStage(((SparkListenerStageSubmitted) event).stageInfo());
    } else if (event instanceof SparkListenerStageCompleted) {
      query = endStage(((SparkListenerStageCompleted) event).stageInfo());
    } else if (event instanceof SparkListenerJobStart) {
      query = startJob((SparkListenerJobStart) event);
    } else if (event instanceof SparkListenerJobEnd) {
      query = endJob((SparkListenerJobEnd) event);
    } else if (event instanceof SparkListenerSQLExecutionStart) {
      SparkListenerSQLExecutionStart start = (SparkListenerSQLExecutionStart) event;
      String fingerprint = Fingerprints.ofQuery(start.sparkPlanInfo());
      query = add("sql-" + start.executionId(), start.time(), start.description(), fingerprint);
    } else if (event instanceof SparkListenerSQLExecutionEnd) {
      SparkListenerSQLExecutionEnd end = (SparkListenerSQLExecutionEnd) event;
      boolean failed = end.errorMessage().isDefined() && !end.errorMessage().get().isEmpty();
      query = finish("sql-" + end.executionId(), failed);
    }
    if (query != null) {
      query.lastHeardMs = System.currentTimeMillis();
      query.estimate(usualTaskS);
    }
    return query != null;
  }

  private Query add(String key, long arrivalMs, String description, String fingerprint) {
    String text = description == null ? "" : description.trim();
    text = text.substring(0, Math.min(text.length(), MOST_CHARACTERS));
    Query query =
        new Query(arrivals++, arrivalMs, key.startsWith("sql-"), text, fingerprint, history);
    queries.put(key, query);
    return query;
  }

  private Query startJob(SparkListenerJobStart start) {
    Properties properties = start.properties() == null ? new Properties() : start.properties();
    List<StageInfo> infos = Fingerprints.listOf(start.stageInfos());
    // Spark numbers sibling stages in no fixed order, but their RDDs in that of the program.
    infos.sort(Comparator.comparingInt(Fingerprints::finalRdd).thenComparing(StageInfo::stageId));
    String key = "sql-" + properties.getProperty("spark.sql.execution.id");
    Query query = queries.get(key);
    if (query == null) {
      String description = properties.getProperty("spark.job.description", "");
      String fingerprint = Fingerprints.ofJob(infos, description);
      if (description.isEmpty() && !infos.isEmpty()) {
        description = infos.get(infos.size() - 1).name();
      }
      key = "job-" + start.jobId();
      query = add(key, start.time(), description, fingerprint);
    }
    keyOfJob.put(start.jobId(), key);
    query.jobIds.add(start.jobId());
    String pool = properties.getProperty("spark.scheduler.pool", "default");
    query.pool = hasPools && !pool.equals("default") ? pool : "";
    for (StageInfo info : infos) {
      stages.putIfAbsent(info.stageId(), query.list(info));
    }
    return query;
  }

  private Query endJob(SparkListenerJobEnd end) {
    String key = keyOfJob.remove(end.jobId());
    Query query = queries.get(key);
    if (query == null || query.isSql) {
      return query;
    }
    return finish(key, end.jobResult() != JobSucceeded$.MODULE$);
  }

  private Query submitStage(StageInfo info) {
    Query.Stage stage = stages.get(info.stageId());
    if (stage == null) {
      return null;
    }
    stage.submit(info);
    return stage.query();
  }

  private Query endStage(StageInfo info) {
    Query.Stage stage = stages.get(info.stageId());
    if (stage == null || stage.id != info.stageId()) {
      return null;
    }
    stage.phase = info.failureReason().isEmpty() ? Query.Phase.OVER : Query.Phase.EXPECTED;
    return stage.query();
  }

  private Query endTask(SparkListenerTaskEnd end) {
    Query.Stage stage = stages.get(end.stageId());
    if (stage == null || end.reason() != org.apache.spark.Success$.MODULE$) {
      return queryOf(end.stageId());
    }
    double seconds = Math.max(end.taskInfo().finishTime() - end.taskInfo().launchTime(), 0) / 1e3;
    stage.endTask(seconds);
    endedS += seconds;
    usualTaskS = endedS / ++endedTasks;
    return stage.query();
  }

  private Query finish(String key, boolean failed) {
    Query query = forget(key);
    if (query != null && !failed) {
      Map<String, History.StageRun> run = query.asRun();
      if (!run.isEmpty()) {
        history.add(query.fingerprint, run);
      }
    }
    return query;
  }

  private Query forget(String key) {
    Query query = queries.remove(key);
    if (query != null) {
      query.byStageId.forEach(stages::remove);
      query.jobIds.forEach(keyOfJob::remove);
    }
    return query;
  }
}
