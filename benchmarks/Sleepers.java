import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** The jobs of deployment.py, whose tasks sleep. For local mode, where all tasks share one JVM. */
public final class Sleepers {
  /** The job that each free slot last worked for, with the longest idle first. */
  private static final List<String> FREE_SLOTS = new ArrayList<>();

  private Sleepers() {
  }

  /**
   * `plan` has a line for each stage: its child, or -1 for the last, and its tasks' times in ms.
   */
  public static void run(JavaSparkContext spark, String job, String plan, int warmUpMs) {
    String[] stages = plan.split("\n");
    stage(spark, job, stages, stages.length - 1, warmUpMs).count();
  }

  private static JavaPairRDD<Integer, Integer> stage(
      JavaSparkContext spark, String job, String[] stages, int position, int warmUpMs) {
    String[] words = stages[position].split(" ");
    int tasks = words.length - 1;
    JavaPairRDD<Integer, Integer> input = null;
    for (int parent = 0; parent < position; parent++) {
      if (stages[parent].startsWith(position + " ")) {
        JavaPairRDD<Integer, Integer> shuffled =
            stage(spark, job, stages, parent, warmUpMs).partitionBy(new HashPartitioner(tasks));
        input = input == null ? shuffled : input.union(shuffled);
      }
    }
    if (input == null) {
      input = spark.parallelizePairs(new ArrayList<Tuple2<Integer, Integer>>(), tasks);
    }
    return input.mapPartitionsToPair(rows -> {
      int taskMs = Integer.parseInt(words[1 + TaskContext.getPartitionId()]);
      Thread.sleep(taskMs + (takeSlot(job) ? 0 : warmUpMs));
      returnSlot(job);
      return Collections.<Tuple2<Integer, Integer>>emptyIterator();
    });
  }

  /** Returns whether the slot is warm. There are as many as tasks have ever run at once. */
  private static synchronized boolean takeSlot(String job) {
    boolean isWarm = FREE_SLOTS.remove(job);
    if (!isWarm && !FREE_SLOTS.isEmpty()) {
      FREE_SLOTS.remove(0);
    }
    return isWarm;
  }

  private static synchronized void returnSlot(String job) {
    FREE_SLOTS.add(job);
  }
}
