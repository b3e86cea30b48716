import java.net.InetAddress;
import java.net.ServerSocket;
import org.redisson.Redisson;
import org.redisson.client.RedisException;
import org.redisson.config.Config;

/**
 * Redisson: an acquire that is interrupted before its reply takes the lock, and renews it for ever.
 * Exits with 1 if the lock is taken three leases after the acquire threw. Needs redis-server.
 */
final class InterruptedAcquire {
  private static final int LEASE_MS = 2000;

  public static void main(String[] arguments) throws Exception {
    int port;
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    var server = new ProcessBuilder("redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "").start();
    Runtime.getRuntime().addShutdownHook(new Thread(server::destroy));
    server.inputReader().lines().filter(line -> line.contains("Ready to accept")).findFirst().orElseThrow();
    var config = new Config().setLockWatchdogTimeout(LEASE_MS);
    config.useSingleServer().setAddress("redis://127.0.0.1:" + port);
    var lock = Redisson.create(config).getLock("interrupted");
    try {
      Thread.currentThread().interrupt();
      lock.lockInterruptibly();
      lock.unlock();
    } catch (InterruptedException | RedisException refusal) {
      System.out.println("the acquire threw " + refusal);
    }
    Thread.interrupted();
    Thread.sleep(3 * LEASE_MS);
    var taken = lock.isLocked();
    System.out.println("three leases later the lock is " + (taken ? "still taken" : "free"));
    System.exit(taken ? 1 : 0);
  }
}
