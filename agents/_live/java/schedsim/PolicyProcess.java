package schedsim;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.commons.codec.binary.Hex;
import org.apache.spark.scheduler.Schedulable;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;

/**
 * Starts and watches the Python process, and asks it for a plan whenever the queries change. All
 * waiting is done on a thread of its own. With an empty command there is never a plan.
 */
final class PolicyProcess {
  /** A plan lapses when the next one takes longer than this. */
  static final long SILENCE_MS = 250;

  private static final long HUNG_MS = 60_000;
  private static final long START_UP_MS = 600_000;
  private static final long REFRESH_MS = 1000;
  private static final int STARTS = 4;
  private static final long HEALTHY_MS = 3600_000;
  private static final long NOT_ASKED = Long.MAX_VALUE;

  private final List<String> command;
  private final TaskSchedulerImpl scheduler;
  private final Tracker tracker;
  private final Runnable revive;
  private final Consumer<Throwable> giveUp;
  private final ObjectMapper json = new ObjectMapper();
  private final Thread thread = Deployment.daemon(this::run, "sched-sim-policy");
  private final long originMs = System.currentTimeMillis();
  private volatile Process process;
  private volatile Plan plan;
  private volatile long askedMs = NOT_ASKED;
  private volatile boolean stopped;

  static final class Plan {
    final Map<Integer, Integer> ranks = new HashMap<>(); // by stage id
    final Map<Long, Integer> limits = new HashMap<>(); // by the query's number

    private boolean isSameAs(Plan other) {
      return other != null && ranks.equals(other.ranks) && limits.equals(other.limits);
    }
  }

  PolicyProcess(List<String> command, TaskSchedulerImpl scheduler, Tracker tracker, Runnable revive,
      Consumer<Throwable> giveUp) {
    this.command = command;
    this.scheduler = scheduler;
    this.tracker = tracker;
    this.revive = revive;
    this.giveUp = giveUp;
  }

  void start() {
    if (!command.isEmpty()) {
      thread.start();
    }
  }

  void stop() {
    stopped = true;
    kill();
    poke();
  }

  void poke() {
    LockSupport.unpark(thread);
  }

  Plan plan(long now) {
    return now - askedMs > SILENCE_MS ? null : plan;
  }

  boolean isAnswering() {
    return plan(System.currentTimeMillis()) != null;
  }

  void endIfHung() {
    if (System.currentTimeMillis() - askedMs > HUNG_MS) {
      kill();
    }
  }

  private void kill() {
    if (process != null) {
      process.destroyForcibly();
    }
  }

  private void run() {
    try {
      for (int start = 1; !stopped; start++) {
        long startedMs = System.currentTimeMillis();
        try {
          serve();
        } catch (IOException ended) {
          if (System.currentTimeMillis() - startedMs > HEALTHY_MS) {
            start = 1;
          }
          if (start == STARTS) {
            throw new IllegalStateException("Python keeps failing: " + ended.getMessage(), ended);
          }
          if (!stopped && start == 1) {
            Plugin.LOG.warn(
                "sched-sim: least work goes first until Python is back: {}", ended.getMessage());
          }
        } finally {
          plan = null;
          askedMs = NOT_ASKED;
          kill();
        }
        revive.run();
        Thread.sleep(1000L * start);
      }
    } catch (Throwable fault) {
      giveUp.accept(fault);
    }
  }

  private void serve() throws IOException {
    try (Socket socket = connect()) {
      socket.setSoTimeout(0);
      socket.setTcpNoDelay(true);
      BufferedReader answers = new BufferedReader(
          new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
      ObjectNode last = null;
      long lastMs = 0;
      while (!stopped) {
        long now = System.currentTimeMillis();
        ObjectNode state = json.createObjectNode().put("slots", tracker.slots());
        ArrayNode jobs = tracker.describe(openStages(), originMs);
        state.set("jobs", jobs);
        if (state.equals(last) && now - lastMs < REFRESH_MS) {
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(REFRESH_MS));
          continue;
        }
        last = state;
        lastMs = askedMs = now;
        ObjectNode request = json.createObjectNode().put("now_s", (now - originMs) / 1000.0);
        send(socket.getOutputStream(), request.setAll(state));
        Plan answer = read(answers.readLine());
        Plan before = plan(System.currentTimeMillis());
        plan = answer;
        askedMs = NOT_ASKED;
        if (!answer.isSameAs(before)) {
          revive.run();
        }
      }
    }
  }

  /** The secret goes down the process's standard input, which no other user can read. */
  private Socket connect() throws IOException {
    byte[] random = new byte[32];
    new SecureRandom().nextBytes(random);
    String secret = Hex.encodeHexString(random);
    try (ServerSocket server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
      process = new ProcessBuilder(command)
                    .redirectOutput(ProcessBuilder.Redirect.INHERIT)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
      ObjectNode invitation = json.createObjectNode().put("secret", secret);
      invitation.put("host", server.getInetAddress().getHostAddress());
      send(process.getOutputStream(), invitation.put("port", server.getLocalPort()));
      server.setSoTimeout((int) SILENCE_MS);
      long deadline = System.currentTimeMillis() + START_UP_MS;
      while (process.isAlive() && !stopped && System.currentTimeMillis() < deadline) {
        try {
          Socket socket = server.accept();
          if (knowsSecret(socket, secret.getBytes(StandardCharsets.US_ASCII))) {
            return socket;
          }
          socket.close();
        } catch (SocketTimeoutException stillStarting) {
          continue;
        }
      }
      throw new IOException("the process did not start");
    }
  }

  private static boolean knowsSecret(Socket socket, byte[] secret) {
    byte[] told = new byte[secret.length];
    try {
      socket.setSoTimeout(2000);
      new DataInputStream(socket.getInputStream()).readFully(told);
    } catch (IOException silent) {
      return false;
    }
    return MessageDigest.isEqual(told, secret);
  }

  private void send(OutputStream stream, JsonNode message) throws IOException {
    stream.write((json.writeValueAsString(message) + "\n").getBytes(StandardCharsets.UTF_8));
    stream.flush();
  }

  private Plan read(String line) throws IOException {
    if (line == null) {
      throw new EOFException("the process has ended");
    }
    JsonNode answer = json.readTree(line);
    if (answer.has("fault")) {
      throw new IllegalStateException(answer.get("fault").asText());
    }
    Plan next = new Plan();
    answer.get("order").forEach(stage -> next.ranks.put(stage.asInt(), next.ranks.size()));
    answer.get("limits").forEach(
        pair -> next.limits.put(pair.get(0).asLong(), pair.get(1).asInt()));
    return next;
  }

  /** The running and waiting tasks of each stage that a plan covers, by id. */
  private Map<Integer, Integer> openStages() {
    Map<Integer, Integer> open = new HashMap<>();
    synchronized (scheduler) {
      collect(scheduler.rootPool(), open);
    }
    return open;
  }

  private static void collect(Schedulable member, Map<Integer, Integer> open) {
    if (!(member instanceof TaskSetManager)) {
      member.schedulableQueue().forEach(each -> collect(each, open));
      return;
    }
    TaskSetManager set = (TaskSetManager) member;
    if (!set.isZombie() && Dispatcher.takesLimit(set)) {
      open.put(set.stageId(), set.runningTasks() + Dispatcher.pendingTasks(set, set.numTasks()));
    }
  }
}
