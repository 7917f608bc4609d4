package schedsim;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.scheduler.Pool;
import org.apache.spark.scheduler.Schedulable;
import org.apache.spark.scheduler.TaskSet;
import org.apache.spark.scheduler.TaskSetManager;

/**
 * Decides the order and the limits of one offer, under Spark's lock and without waiting for any
 * other. Pools keep the order that Spark gave them, and with it their weights and minimum shares.
 */
final class Dispatcher {
  static final int NO_LIMIT = Integer.MAX_VALUE;

  // Null before Spark 4.3.
  private static final Method IS_PIPELINED =
      Arrays.stream(TaskSet.class.getMethods())
          .filter(method -> method.getName().equals("isPipelined"))
          .findAny()
          .orElse(null);

  private final Tracker tracker;
  private final PolicyProcess policy;
  private final double ageing;
  private final long patienceMs;
  private final boolean mayIdle;
  private final Map<TaskSetManager, Long> firstOffered = new WeakHashMap<>();
  private final AtomicBoolean held = new AtomicBoolean();
  private volatile long plannedOffers;

  /** Launches up to `most` tasks of the set, and returns how many it did. */
  interface Launcher {
    int launch(TaskSetManager set, int most);
  }

  /** Earlier ones go first. */
  private enum Tier { UNPLANNED, PLANNED, AWAITING_PLAN }

  static final class Turn implements Comparable<Turn> {
    final TaskSetManager set;
    int limit = NO_LIMIT;
    private final Query query; // null until the listener has heard of the stage
    private final int pool;
    private Tier tier = Tier.UNPLANNED;
    private double rank;
    private boolean takesSpareSlots; // those that no other stage wants, beyond its limit

    private Turn(TaskSetManager set, Query query, int pool) {
      this.set = set;
      this.query = query;
      this.pool = pool;
    }

    @Override
    public int compareTo(Turn other) {
      if (pool != other.pool) {
        return pool - other.pool;
      }
      return tier != other.tier ? tier.compareTo(other.tier) : Double.compare(rank, other.rank);
    }
  }

  /** `mayIdle` is whether a limit may leave a slot empty. */
  Dispatcher(
      Tracker tracker, PolicyProcess policy, double ageing, long patienceMs, boolean mayIdle) {
    this.tracker = tracker;
    this.policy = policy;
    this.ageing = ageing;
    this.patienceMs = patienceMs;
    this.mayIdle = mayIdle;
  }

  /** Other resource profiles have other slots. */
  static boolean takesLimit(TaskSetManager set) {
    return set.taskSet().resourceProfileId() == 0 && !mustRunTogether(set);
  }

  /** Whether its tasks end only once all of them run: barrier, continuous or pipelined stages. */
  private static boolean mustRunTogether(TaskSetManager set) {
    Properties properties = set.taskSet().properties();
    if (set.isBarrier()
        || (properties != null
            && Boolean.parseBoolean(properties.getProperty("__is_continuous_processing")))) {
      return true;
    }
    try {
      return IS_PIPELINED != null && (Boolean) IS_PIPELINED.invoke(set.taskSet());
    } catch (ReflectiveOperationException refused) {
      throw new IllegalStateException("this Spark hides which stages are pipelined", refused);
    }
  }

  /** Whether all that it can launch are speculative copies of slow tasks. */
  private static boolean hasOnlyCopies(TaskSetManager set) {
    return !set.speculatableTasks().isEmpty() && pendingTasks(set, 1) == 0;
  }

  /** The tasks that wait for a slot, counted up to `enough`. */
  static int pendingTasks(TaskSetManager set, int enough) {
    int[] copies = set.copiesRunning();
    boolean[] successful = set.successful();
    int pending = 0;
    for (int task = copies.length - 1; task >= 0 && pending < enough; task--) {
      pending += copies[task] == 0 && !successful[task] ? 1 : 0;
    }
    return pending;
  }

  Offer order(List<TaskSetManager> sorted) {
    long now = System.currentTimeMillis();
    PolicyProcess.Plan plan = policy.plan(now);
    Offer offer = new Offer(now);
    Pool pool = null;
    int pools = 0;
    for (TaskSetManager set : sorted) {
      if (set.parent() != pool) {
        pool = set.parent();
        pools++;
        if (plan != null) {
          offer.countRunning(pool);
        }
      }
      Turn turn = new Turn(set, tracker.queryOf(set.stageId()), pools);
      Long since = firstOffered.putIfAbsent(set, now);
      place(turn, plan, since == null ? now : since, now);
      offer.turns.add(turn);
    }
    Collections.sort(offer.turns);
    plannedOffers += plan == null ? 0 : 1;
    return offer;
  }

  int slots() {
    return tracker.slots();
  }

  long plannedOffers() {
    return plannedOffers;
  }

  /** Whether a limit has kept tasks back since the last call. */
  boolean takeHeld() {
    return held.getAndSet(false);
  }

  private void place(Turn turn, PolicyProcess.Plan plan, long since, long now) {
    Query query = turn.query;
    double workS = query == null ? turn.set.numTasks() * tracker.usualTaskS() : query.remainingS;
    double aloneMs = 1000 * workS / tracker.slots();
    // Least remaining work first, where each second of a query's age counts as work done.
    turn.rank = aloneMs - ageing * (now - (query == null ? since : query.arrivalMs));
    if (plan == null || !takesLimit(turn.set) || isOverdue(query, since, aloneMs, now)) {
      return;
    }
    // Running tasks may be waiting for those that the limit holds back.
    boolean isStalled =
        query != null && isTooLong(now - Math.max(since, query.lastLaunchMs), aloneMs);
    turn.takesSpareSlots = !mayIdle || isStalled || hasOnlyCopies(turn.set);
    Integer rank = plan.ranks.get(turn.set.stageId());
    int limit = query == null ? 0 : plan.limits.getOrDefault(query.number, 0);
    if (rank != null) {
      turn.tier = Tier.PLANNED;
      turn.rank = rank;
      turn.limit = limit;
    } else if (now - since < PolicyProcess.SILENCE_MS) {
      turn.tier = Tier.AWAITING_PLAN;
      turn.limit = Math.max(limit, 1);
      policy.poke();
    }
  }

  /** A query that a policy leaves without a task for too long is taken out of its hands. */
  private boolean isOverdue(Query query, long since, double aloneMs, long now) {
    if (query == null) {
      return false;
    }
    query.isOverdue |= isTooLong(now - Math.max(since, query.lastRanMs), aloneMs);
    return query.isOverdue;
  }

  private boolean isTooLong(long waitedMs, double aloneMs) {
    return waitedMs > patienceMs && ageing * waitedMs > aloneMs;
  }

  final class Offer {
    final List<Turn> turns = new ArrayList<>();
    private final Map<Object, Integer> running = new HashMap<>();
    private final long now;

    private Offer(long now) {
      this.now = now;
    }

    void handOut(Launcher launcher) {
      List<Turn> atLimit = new ArrayList<>();
      boolean isSlotRefused = false;
      for (Turn turn : turns) {
        if (turn.limit == NO_LIMIT) {
          launch(launcher, turn, NO_LIMIT);
          continue;
        }
        int room = turn.limit - running.getOrDefault(owner(turn.set, turn.query), 0);
        int launched = room > 0 ? launch(launcher, turn, room) : 0;
        if (launched >= room) {
          atLimit.add(turn);
        } else {
          isSlotRefused |= turn.tier == Tier.PLANNED && pendingTasks(turn.set, 1) > 0;
        }
      }
      for (Turn turn : atLimit) {
        // After a refusal no slot is left, or a stage waits for one nearer its data.
        if (isSlotRefused || turn.takesSpareSlots) {
          launch(launcher, turn, NO_LIMIT);
        } else {
          held.set(true);
        }
      }
    }

    private int launch(Launcher launcher, Turn turn, int most) {
      int launched = launcher.launch(turn.set, most);
      count(turn.set, turn.query, launched);
      if (launched > 0 && turn.query != null) {
        turn.query.lastLaunchMs = now;
      }
      return launched;
    }

    private void countRunning(Pool pool) {
      for (Schedulable member : pool.schedulableQueue()) {
        if (member instanceof TaskSetManager) {
          count((TaskSetManager) member, tracker.queryOf(member.stageId()), member.runningTasks());
        }
      }
    }

    private void count(TaskSetManager set, Query query, int tasks) {
      if (tasks > 0) {
        Object owner = owner(set, query);
        running.put(owner, running.getOrDefault(owner, 0) + tasks);
        if (query != null) {
          query.lastRanMs = now;
        }
      }
    }

    private Object owner(TaskSetManager set, Query query) {
      return query == null ? set : query;
    }
  }
}
