package schedsim;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The last runs of the queries that were seen most recently, as in the reader's history.py. */
final class History {
  private static final int RUNS_KEPT = 5;
  private static final int MOST_STAGES = 50_000;

  private final LinkedHashMap<String, List<Map<String, StageRun>>> runs =
      new LinkedHashMap<>(16, 0.75f, true);
  private int stages;

  static final class StageRun {
    final int tasks;
    final double taskS;
    final List<String> parents;

    StageRun(int tasks, double taskS, List<String> parents) {
      this.tasks = tasks;
      this.taskS = taskS;
      this.parents = parents;
    }
  }

  History(JsonNode seed) {
    for (JsonNode stored : seed) {
      Map<String, StageRun> run = new LinkedHashMap<>();
      for (JsonNode stage : stored.get("stages")) {
        List<String> parents = new ArrayList<>();
        stage.get("parents").forEach(parent -> parents.add(parent.asText()));
        run.put(stage.get("fingerprint").asText(),
            new StageRun(stage.get("tasks").asInt(), stage.get("task_s").asDouble(), parents));
      }
      add(stored.get("fingerprint").asText(), run);
    }
  }

  /** Oldest first: the runs of this very query if there are any, or else those of its shape. */
  List<Map<String, StageRun>> runsOf(String fingerprint) {
    List<Map<String, StageRun>> same = runs.get(fingerprint);
    return same != null ? same : runs.getOrDefault(shapeOf(fingerprint), Collections.emptyList());
  }

  /** `run` has the stages by fingerprint, with parents before their children. */
  void add(String fingerprint, Map<String, StageRun> run) {
    for (String key : new String[] {fingerprint, shapeOf(fingerprint)}) {
      // A new list, as running queries keep the one that they arrived with.
      List<Map<String, StageRun>> kept =
          new ArrayList<>(runs.getOrDefault(key, Collections.emptyList()));
      kept.add(run);
      stages += run.size() - (kept.size() > RUNS_KEPT ? kept.remove(0).size() : 0);
      runs.put(key, kept);
    }
    while (stages > MOST_STAGES) {
      for (Map<String, StageRun> oldest : runs.remove(runs.keySet().iterator().next())) {
        stages -= oldest.size();
      }
    }
  }

  private static String shapeOf(String fingerprint) {
    return fingerprint.substring(0, fingerprint.indexOf('/'));
  }
}
