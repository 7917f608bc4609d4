package schedsim;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.Collections;
import java.util.Properties;
import org.apache.spark.Success$;
import org.apache.spark.scheduler.JobSucceeded$;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import scala.Option;
import scala.collection.immutable.List;
import scala.collection.immutable.List$;

/**
 * Tells the tracker of 100,000 queries that all differ, and drops the end of every fourth. Prints
 * the heap's size after each 25,000.
 */
public final class Flood {
  private Flood() {
  }

  public static void main(String[] arguments) {
    History history = new History(JsonNodeFactory.instance.arrayNode());
    Tracker tracker =
        new Tracker(history, false, () -> {}, fault -> { throw new AssertionError(fault); });
    for (int job = 1; job <= 100_000; job++) {
      List<StageInfo> stages = List$.MODULE$.empty();
      for (int stage = 0; stage < 3; stage++) {
        stages = stages.$colon$colon(stage(3 * job + stage));
      }
      tracker.onEvent(new SparkListenerJobStart(job, 1, stages, new Properties()));
      for (StageInfo stage : Fingerprints.listOf(stages)) {
        tracker.onEvent(new SparkListenerStageSubmitted(stage, null));
        TaskInfo task = new TaskInfo(job, 0, 0, 0, 1, "", "", null, false);
        tracker.onEvent(
            new SparkListenerTaskEnd(stage.stageId(), 0, "", Success$.MODULE$, task, null, null));
      }
      if (job % 4 != 0) {
        tracker.onEvent(new SparkListenerJobEnd(job, 2, JobSucceeded$.MODULE$));
      }
      if (job % 1000 == 0) {
        tracker.forgetLostQueries(System.currentTimeMillis());
      }
      if (job % 25_000 == 0) {
        System.gc();
        System.out.println(Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
      }
    }
    tracker.describe(Collections.emptyMap(), 0);
  }

  private static StageInfo stage(int id) {
    return new StageInfo(id, 0, "map at " + id, 1, List$.MODULE$.empty(), List$.MODULE$.empty(), "",
        null, List$.MODULE$.empty(), Option.empty(), 0, false, 0);
  }
}
