package schedsim;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.storage.RDDInfo;
import scala.collection.Iterator;

/**
 * Recognises a query, and its stages, when it runs again. The reader's fingerprints.py computes the
 * same from a log, and must change with this.
 */
final class Fingerprints {
  private static final Pattern IDS =
      Pattern.compile("#[0-9]+|id=[0-9]+|@[0-9a-f]+|0x[0-9a-f]+|Lambda\\$[0-9]+");
  private static final Pattern COLUMN = Pattern.compile("(?<![A-Za-z0-9_])([A-Za-z0-9_]+)#[0-9]");
  private static final Pattern DIGITS = Pattern.compile("[0-9]+");

  private final Map<Integer, String> byRdd = new HashMap<>();
  private final Map<String, Integer> uses = new HashMap<>();

  static <T> List<T> listOf(scala.collection.Iterable<T> items) {
    List<T> list = new ArrayList<>();
    for (Iterator<T> each = items.iterator(); each.hasNext();) {
      list.add(each.next());
    }
    return list;
  }

  static String ofQuery(SparkPlanInfo plan) {
    List<SparkPlanInfo> operators = new ArrayList<>();
    List<String> shape = new ArrayList<>();
    List<String> text = new ArrayList<>();
    operators.add(plan);
    for (int index = 0; index < operators.size(); index++) {
      SparkPlanInfo operator = operators.get(index);
      operators.addAll(listOf(operator.children()));
      StringBuilder line = new StringBuilder(DIGITS.matcher(operator.nodeName()).replaceAll(""));
      for (Matcher column = COLUMN.matcher(operator.simpleString()); column.find();) {
        line.append(' ').append(column.group(1));
      }
      shape.add(line.toString());
      text.add(IDS.matcher(operator.simpleString()).replaceAll(""));
    }
    return digest(shape) + "/" + digest(text);
  }

  static String ofJob(List<StageInfo> stages, String description) {
    List<String> shape = new ArrayList<>();
    List<String> text = new ArrayList<>();
    text.add(description);
    stages.forEach(stage -> text.add(description.isEmpty() ? stage.name() : operators(stage)));
    text.forEach(name -> shape.add(DIGITS.matcher(name).replaceAll("")));
    stages.forEach(stage -> text.add(String.valueOf(stage.numTasks())));
    return digest(shape) + "/" + digest(text);
  }

  /** Names the stages of one query. One that comes back under a new id ends in the same RDD. */
  String ofStage(StageInfo stage) {
    int finalRdd = finalRdd(stage);
    if (!byRdd.containsKey(finalRdd)) {
      String digest = digest(Collections.singleton(operators(stage))).substring(0, 6);
      byRdd.put(finalRdd, digest + "." + (uses.merge(digest, 1, Integer::sum) - 1));
    }
    return byRdd.get(finalRdd);
  }

  static int finalRdd(StageInfo stage) {
    int last = -1 - stage.stageId();
    for (RDDInfo rdd : listOf(stage.rddInfos())) {
      last = Math.max(last, rdd.id());
    }
    return last;
  }

  private static String operators(StageInfo stage) {
    TreeSet<String> scopes = new TreeSet<>();
    for (RDDInfo rdd : listOf(stage.rddInfos())) {
      scopes.add(rdd.scope().isDefined() ? rdd.scope().get().name() : "");
    }
    return String.join("\n", scopes);
  }

  private static String digest(Iterable<String> lines) {
    return DigestUtils.sha256Hex(String.join("\n", lines)).substring(0, 12);
  }
}
