package schedsim;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.StageInfo;

/**
 * A SQL execution with all its Spark jobs, or a Spark job outside any. The tracker's lock guards
 * it, but for the fields that say otherwise.
 */
final class Query {
  final long number;
  final long arrivalMs;
  final boolean isSql;
  final String description;
  final String fingerprint;
  /** By fingerprint, with parents before their children. */
  final Map<String, Stage> stages = new LinkedHashMap<>();
  final Map<Integer, Stage> byStageId = new HashMap<>();
  final List<Integer> jobIds = new ArrayList<>();
  String pool = "";

  long lastHeardMs;
  volatile double remainingS;
  // These three belong to the dispatcher.
  long lastRanMs;
  long lastLaunchMs;
  boolean isOverdue;

  private final List<Map<String, History.StageRun>> earlierRuns;
  private final Fingerprints fingerprints = new Fingerprints();

  enum Phase { EXPECTED, SUBMITTED, OVER }

  final class Stage {
    final String fingerprint;
    final List<Stage> parents = new ArrayList<>();
    String name = "";
    Phase phase = Phase.EXPECTED;
    int id = -1;
    int tasks;
    int ended;
    private double ownEndedS;
    private final double earlierS;

    private Stage(String fingerprint, int tasks) {
      this.fingerprint = fingerprint;
      this.tasks = tasks;
      double[] times = earlierRuns.stream()
                           .filter(run -> run.containsKey(fingerprint))
                           .mapToDouble(run -> run.get(fingerprint).taskS)
                           .sorted()
                           .toArray();
      int count = times.length;
      earlierS = count == 0 ? -1 : (times[(count - 1) / 2] + times[count / 2]) / 2;
      stages.put(fingerprint, this);
    }

    Query query() {
      return Query.this;
    }

    /** The median of earlier runs, or else the mean of the ended tasks of the stage or of all. */
    double taskS(double usualS) {
      if (earlierS >= 0) {
        return earlierS;
      }
      return ended > 0 ? ownEndedS / ended : usualS;
    }

    void submit(StageInfo info) {
      id = info.stageId();
      tasks = ended + info.numTasks();
      phase = Phase.SUBMITTED;
      // Spark submits a stage once it has all inputs, so what has not run before it is skipped.
      Deque<Stage> above = new ArrayDeque<>(parents);
      while (!above.isEmpty()) {
        Stage parent = above.pop();
        if (parent.phase == Phase.EXPECTED) {
          parent.phase = Phase.OVER;
          above.addAll(parent.parents);
        }
      }
    }

    void endTask(double seconds) {
      ended++;
      ownEndedS += seconds;
    }
  }

  Query(long number, long arrivalMs, boolean isSql, String description, String fingerprint,
      History history) {
    this.number = number;
    this.arrivalMs = arrivalMs;
    this.isSql = isSql;
    this.description = description;
    this.fingerprint = fingerprint;
    earlierRuns = history.runsOf(fingerprint);
    // Adaptive execution shows one stage at a time, so the last run tells what is to come.
    if (isSql && !earlierRuns.isEmpty()) {
      earlierRuns.get(earlierRuns.size() - 1).forEach(this::expect);
    }
  }

  /** Adds a stage that a Spark job lists, after its parents, unless it was expected. */
  Stage list(StageInfo info) {
    String key = fingerprints.ofStage(info);
    Stage stage = stages.get(key);
    if (stage == null) {
      stage = new Stage(key, info.numTasks());
      for (Object parent : Fingerprints.listOf(info.parentIds())) {
        link(byStageId.get(parent), stage);
      }
    } else if (stage.phase == Phase.EXPECTED) {
      stage.tasks = info.numTasks();
    }
    stage.name = info.name();
    byStageId.put(info.stageId(), stage);
    return stage;
  }

  void estimate(double usualS) {
    double workS = 0;
    for (Stage stage : stages.values()) {
      if (stage.phase != Phase.OVER) {
        workS += Math.max(stage.tasks - stage.ended, 0) * stage.taskS(usualS);
      }
    }
    remainingS = workS;
  }

  Map<String, History.StageRun> asRun() {
    Map<String, History.StageRun> run = new LinkedHashMap<>();
    for (Stage stage : stages.values()) {
      if (stage.ended > 0) {
        List<String> parents = new ArrayList<>();
        stage.parents.forEach(parent -> parents.add(parent.fingerprint));
        run.put(stage.fingerprint,
            new History.StageRun(stage.ended, stage.ownEndedS / stage.ended, parents));
      }
    }
    return run;
  }

  private void expect(String key, History.StageRun earlier) {
    Stage stage = new Stage(key, earlier.tasks);
    earlier.parents.forEach(parent -> link(stages.get(parent), stage));
  }

  private static void link(Stage parent, Stage child) {
    if (parent != null && parent != child && !child.parents.contains(parent)) {
      child.parents.add(parent);
    }
  }
}
