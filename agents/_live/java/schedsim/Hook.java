package schedsim;

import com.codahale.metrics.Histogram;
import com.codahale.metrics.SlidingWindowReservoir;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.apache.spark.scheduler.Pool;
import org.apache.spark.scheduler.Schedulable;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;
import org.apache.spark.scheduler.WorkerOffer;
import scala.Function1;
import scala.collection.immutable.Vector$;
import scala.collection.mutable.ArrayBuffer;

/**
 * A pool above Spark's root pool, and all that depends on how Spark hands out an offer of slots.
 *
 * <p>Spark asks the root pool for the sorted task sets, and goes through them twice: to tell them
 * of new executors, and to let each launch what it can. It holds the scheduler's lock throughout.
 */
final class Hook extends Pool {
  private static final int PASSES = 2;
  private static final int DECISIONS_KEPT = 20_000;

  /** The microseconds that the plug-in has added to each of the latest offers. */
  final Histogram decisionTimes = new Histogram(new SlidingWindowReservoir(DECISIONS_KEPT));

  private final TaskSchedulerImpl scheduler;
  private final Pool root;
  private final Dispatcher dispatcher;
  private final boolean watching;
  private final Consumer<Throwable> giveUp;
  private final AtomicReference<String> advice = new AtomicReference<>();
  private int advisedStage = -1;
  private boolean testing;
  private int passes;
  private TaskSetManager launching;
  private int budget;
  private int launched;

  Hook(TaskSchedulerImpl scheduler, Dispatcher dispatcher, boolean watching,
      Consumer<Throwable> giveUp) {
    super("", scheduler.rootPool().schedulingMode(), 0, 0);
    this.scheduler = scheduler;
    this.root = scheduler.rootPool();
    this.dispatcher = dispatcher;
    this.watching = watching;
    this.giveUp = giveUp;
  }

  /** Takes the root's place, and makes an empty offer to see that Spark behaves as described. */
  void install() throws ReflectiveOperationException {
    synchronized (scheduler) {
      setRoot(this);
      root.parent_$eq(this);
      testing = true;
      scheduler.resourceOffers(Vector$.MODULE$.<WorkerOffer>empty(), false);
      testing = false;
      root.increaseRunningTasks(1);
      root.decreaseRunningTasks(1);
      if (passes != PASSES || launched != 1) {
        throw new IllegalStateException("this Spark hands out slots in an unknown way");
      }
    }
  }

  void remove() throws ReflectiveOperationException {
    synchronized (scheduler) {
      root.parent_$eq(null);
      setRoot(root);
    }
  }

  // The inherited methods, and Spark's web pages, find the real pools and task sets through these.
  @Override
  public ConcurrentLinkedQueue<Schedulable> schedulableQueue() {
    return root.schedulableQueue();
  }

  @Override
  public ConcurrentHashMap<String, Schedulable> schedulableNameToSchedulable() {
    return root.schedulableNameToSchedulable();
  }

  @Override
  public ArrayBuffer<TaskSetManager> getSortedTaskSetQueue() {
    ArrayBuffer<TaskSetManager> sorted = root.getSortedTaskSetQueue();
    if (sorted.length() == 0 && !testing) {
      return sorted;
    }
    try {
      long start = System.nanoTime();
      List<TaskSetManager> sets = new ArrayList<>(sorted.length());
      for (int index = 0; index < sorted.length(); index++) {
        sets.add(sorted.apply(index));
      }
      Dispatcher.Offer offer = dispatcher.order(sets);
      if (watching && !testing) {
        advise(offer, sets.get(0));
        count(System.nanoTime() - start);
        return sorted;
      }
      passes = 0;
      return new Queue(offer, System.nanoTime() - start);
    } catch (RuntimeException | LinkageError fault) {
      giveUp.accept(fault);
      return sorted;
    }
  }

  /** Spark reports each launch up the pools. A zombie launches no more, so that ends its turn. */
  @Override
  public void increaseRunningTasks(int tasks) {
    super.increaseRunningTasks(tasks);
    launched += tasks;
    if (launching != null && launched >= budget) {
      launching.isZombie_$eq(true);
    }
  }

  String takeAdvice() {
    return advice.getAndSet(null);
  }

  private void advise(Dispatcher.Offer offer, TaskSetManager sparksFirst) {
    Dispatcher.Turn first = offer.turns.get(0);
    int stage = first.set.stageId();
    boolean isCapped = first.limit < dispatcher.slots() && first.limit < first.set.numTasks();
    if (stage != advisedStage && (first.set != sparksFirst || isCapped)) {
      advisedStage = stage;
      String cap = isCapped ? ", on at most " + first.limit + " slots" : "";
      advice.set(
          "would run stage " + stage + " first" + cap + "; Spark runs " + sparksFirst.stageId());
    }
  }

  private void count(long nanoseconds) {
    decisionTimes.update((nanoseconds + 999) / 1000);
  }

  private void setRoot(Pool pool) throws ReflectiveOperationException {
    Field field = TaskSchedulerImpl.class.getDeclaredField("rootPool");
    field.setAccessible(true);
    field.set(scheduler, pool);
  }

  /** Holds nothing itself: it answers Spark's two loops from the offer. */
  private final class Queue extends ArrayBuffer<TaskSetManager> {
    private final Dispatcher.Offer offer;
    private long nanoseconds;

    Queue(Dispatcher.Offer offer, long nanoseconds) {
      this.offer = offer;
      this.nanoseconds = nanoseconds;
    }

    @Override
    public <U> void foreach(Function1<TaskSetManager, U> action) {
      if (++passes < PASSES) {
        for (Dispatcher.Turn turn : offer.turns) {
          action.apply(turn.set);
        }
      } else if (!testing) {
        nanoseconds -= System.nanoTime();
        offer.handOut((set, most) -> launch(action, set, most));
        count(nanoseconds + System.nanoTime());
      }
    }

    private int launch(Function1<TaskSetManager, ?> action, TaskSetManager set, int most) {
      if (set.isZombie()) {
        return 0;
      }
      launching = set;
      budget = most;
      launched = 0;
      nanoseconds += System.nanoTime();
      try {
        action.apply(set);
      } finally {
        nanoseconds -= System.nanoTime();
        // Still under the lock, so nothing else has seen the mark, or has set one since.
        if (launched >= budget) {
          set.isZombie_$eq(false);
        }
        launching = null;
      }
      return launched;
    }
  }
}
