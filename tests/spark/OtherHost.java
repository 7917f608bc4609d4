import java.util.Collections;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.WorkerOffer;

/** Offers slots on a made-up host, which Spark's speculation needs. */
public final class OtherHost {
  public static int tasksLaunched(TaskSchedulerImpl scheduler) throws Exception {
    java.lang.reflect.Constructor<?> make = WorkerOffer.class.getConstructors()[0];
    Object cores = 4;
    if (make.getParameterTypes()[2] != int.class) { // newer versions have fractions of cores
      cores = scala.math.BigDecimal.exact("4");
    }
    WorkerOffer offer = (WorkerOffer) make.newInstance(
        "other", "127.0.0.2", cores, scala.Option.empty(), WorkerOffer.apply$default$5(), 0);
    return scheduler
        .resourceOffers(PythonUtils.toSeq(Collections.singletonList(offer)).toVector(), false)
        .head()
        .size();
  }
}
