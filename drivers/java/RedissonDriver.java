import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.List;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.config.Config;

/**
 * Redisson's RLock (`redisson`) or RReadWriteLock (`redisson-rw`) under the watchdog, or its
 * RPermitExpirableSemaphore. Redisson reports no loss, so these ask Redis at each check.
 * With `-trusting` they rely on the watchdog instead, and ask only before they unlock.
 */
final class RedissonDriver {
  // setRetryInterval is the one setting for the pause that both old and new releases have.
  @SuppressWarnings("deprecation")
  public static void main(String[] arguments) {
    var trusting = arguments[0].endsWith("-trusting");
    Protocol.serve(init -> {
      var config = new Config().setLockWatchdogTimeout(init.leaseMs()).setNettyThreads(2).setThreads(2);
      // The default times suit the default lease of 30 s, so they shrink with it.
      config.useSingleServer()
          .setAddress("redis://" + init.servers().get(0))
          .setConnectionMinimumIdleSize(2)
          .setTimeout(init.leaseMs() / 5)
          .setRetryAttempts(3)
          .setRetryInterval(init.leaseMs() / 20);
      var client = Redisson.create(config);
      if (init.permits() > 1) {
        return new Protocol.Library(
            List.of("timeout", "workers", "cancel", "permits"),
            name -> new Semaphore(client.getPermitExpirableSemaphore(name), init));
      }
      if (arguments[0].startsWith("redisson-rw")) {
        return new Protocol.Library(
            List.of("timeout", "workers", "cancel", "permits", "reenter", "shared", "downgrade"),
            name -> {
              var lock = client.getReadWriteLock(name);
              return new Watched(lock.writeLock(), lock.readLock(), trusting);
            });
      }
      return new Protocol.Library(
          List.of("timeout", "workers", "cancel", "permits", "reenter"),
          name -> new Watched(client.getLock(name), null, trusting));
    });
  }

  private record Watched(RLock write, RLock read, boolean trusting) implements Protocol.Lock {
    private RLock side(boolean shared) {
      return shared ? read : write;
    }

    public boolean acquire(boolean shared, Long timeoutMs) throws InterruptedException {
      if (timeoutMs != null) return side(shared).tryLock(timeoutMs, MILLISECONDS);
      side(shared).lockInterruptibly();
      return true;
    }

    public boolean held(boolean shared) {
      return trusting || side(shared).isHeldByCurrentThread();
    }

    public boolean release(boolean shared) {
      if (trusting && !side(shared).isHeldByCurrentThread()) return false;
      try {
        side(shared).unlock();
        return true;
      } catch (IllegalMonitorStateException notHeld) {
        return false;
      }
    }
  }

  private static final class Semaphore implements Protocol.Lock {
    private final RPermitExpirableSemaphore semaphore;
    private final Protocol.Init init;
    private boolean sized;
    private String permit;

    Semaphore(RPermitExpirableSemaphore semaphore, Protocol.Init init) {
      this.semaphore = semaphore;
      this.init = init;
    }

    public boolean acquire(boolean shared, Long timeoutMs) throws InterruptedException {
      if (!sized) semaphore.trySetPermits(init.permits());
      sized = true;
      permit = timeoutMs == null
          ? semaphore.acquire(init.leaseMs(), MILLISECONDS)
          : semaphore.tryAcquire(timeoutMs, init.leaseMs(), MILLISECONDS);
      return permit != null;
    }

    public boolean held(boolean shared) {
      return semaphore.updateLeaseTime(permit, init.leaseMs(), MILLISECONDS);
    }

    public boolean release(boolean shared) {
      return semaphore.tryRelease(permit);
    }
  }
}
