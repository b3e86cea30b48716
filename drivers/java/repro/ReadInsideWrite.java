import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * Redisson: a writer that takes and releases the read lock loses its write lock's watchdog.
 * Exits with 1 if a rival is granted the write lock that is still held. Needs redis-server.
 */
final class ReadInsideWrite {
  private static final int LEASE_MS = 3000;

  public static void main(String[] arguments) throws Exception {
    int port;
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    var server = new ProcessBuilder("redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "").start();
    Runtime.getRuntime().addShutdownHook(new Thread(server::destroy));
    server.inputReader().lines().filter(line -> line.contains("Ready to accept")).findFirst().orElseThrow();
    RedissonClient writer = connect(port), rival = connect(port);
    var overlaps = false;
    for (var reads : new boolean[] {false, true}) {
      var lock = writer.getReadWriteLock("reads-" + reads);
      lock.writeLock().lock();
      if (reads) {
        lock.readLock().lock();
        lock.readLock().unlock();
      }
      var granted = rival.getReadWriteLock("reads-" + reads).writeLock().tryLock(2 * LEASE_MS, TimeUnit.MILLISECONDS);
      System.out.println((reads ? "with" : "without") + " a read inside the write, the rival is " + (granted ? "granted" : "refused"));
      overlaps |= granted;
    }
    System.exit(overlaps ? 1 : 0);
  }

  private static RedissonClient connect(int port) {
    var config = new Config().setLockWatchdogTimeout(LEASE_MS);
    config.useSingleServer().setAddress("redis://127.0.0.1:" + port);
    return Redisson.create(config);
  }
}
