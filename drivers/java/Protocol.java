import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.json.JSONObject;

/** picklock's driver protocol. Copy this file, which needs org.json, and call {@link #serve}. */
final class Protocol {
  record Init(List<String> servers, int leaseMs, int permits) {}

  /** What the driver offers, and how to make a lock from its name. */
  record Library(List<String> can, Function<String, Lock> lock) {}

  interface Connect {
    Library to(Init init) throws Exception;
  }

  /** One worker's handle on one lock, used by one thread. An exception is an unknown outcome. */
  interface Lock {
    /** False if refused. The timeout is null for none and 0 for a try-lock. A cancel interrupts. */
    boolean acquire(boolean shared, Long timeoutMs) throws Exception;

    /** Whether the application would still believe that it holds the lock. */
    boolean held(boolean shared) throws Exception;

    /** False if there was nothing to release. */
    boolean release(boolean shared) throws Exception;

    /** The last grant's fencing token. */
    default Long token() {
      return null;
    }
  }

  private static final PrintStream REPLIES = System.out;

  /** Answers requests, each worker's on a thread of its own, and exits when they end. */
  static void serve(Connect connect) {
    System.setOut(System.err);
    try (var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      var init = new JSONObject(input.readLine());
      var servers = init.getJSONArray("servers").toList().stream().map(Object::toString).toList();
      var library = connect.to(new Init(servers, init.getInt("lease_ms"), init.optInt("permits", 1)));
      REPLIES.println(reply(init, "ok").put("can", library.can()));
      var workers = new HashMap<Long, Worker>();
      for (var line = input.readLine(); line != null; line = input.readLine()) {
        var request = new JSONObject(line);
        if (request.getString("op").equals("cancel")) {
          workers.values().forEach(worker -> worker.cancel(request.getLong("of")));
          REPLIES.println(reply(request, "ok"));
        } else {
          var worker = workers.computeIfAbsent(request.getLong("worker"), id -> new Worker());
          worker.executor.execute(() -> REPLIES.println(worker.perform(request, library)));
        }
      }
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private static JSONObject reply(JSONObject request, String result) {
    return new JSONObject().put("id", request.getLong("id")).put("result", result);
  }

  private static final class Worker {
    private final ExecutorService executor = Executors.newSingleThreadExecutor();
    private final Map<String, Lock> locks = new HashMap<>();
    private Thread thread;
    private long running = -1;
    private long cancelled = -1;

    private JSONObject perform(JSONObject request, Library library) {
      run(request.getLong("id"));
      try {
        var lock = locks.computeIfAbsent(request.getString("lock"), library.lock());
        var shared = request.optString("mode").equals("shared");
        var done = switch (request.getString("op")) {
          case "acquire" -> lock.acquire(shared, request.optLongObject("timeout_ms", null));
          case "held" -> lock.held(shared);
          default -> lock.release(shared);
        };
        return reply(request, done ? "ok" : "fail").put("token", lock.token());
      } catch (InterruptedException error) {
        return reply(request, "fail");
      } catch (Exception error) {
        return reply(request, "unknown").put("error", error.toString());
      } finally {
        run(-1);
      }
    }

    /** An interrupt reaches the request that was cancelled, even before it starts, and no other. */
    private synchronized void run(long id) {
      thread = Thread.currentThread();
      running = id;
      Thread.interrupted();
      if (id >= 0 && id == cancelled) thread.interrupt();
    }

    private synchronized void cancel(long id) {
      cancelled = id;
      if (id == running) thread.interrupt();
    }
  }
}
