import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.locks.Lease;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.ExponentialBackoffRetry;

/**
 * Curator's InterProcessReadWriteLock, a pair of InterProcessMutex, or its InterProcessSemaphoreV2.
 * `curator` gives a lock up at SUSPENDED, and `curator-lost` only at LOST.
 */
final class CuratorDriver {
  private static final AtomicInteger TROUBLES = new AtomicInteger();

  public static void main(String[] arguments) {
    var waitsForLost = arguments[0].equals("curator-lost");
    Protocol.serve(init -> {
      var client = CuratorFrameworkFactory.builder()
          .connectString(String.join(",", init.servers()))
          // The tracker would swap these addresses for the servers' real ones.
          .ensembleTracker(false)
          .sessionTimeoutMs(init.leaseMs())
          .connectionTimeoutMs(init.leaseMs() / 4)
          .retryPolicy(new ExponentialBackoffRetry(init.leaseMs() / 20, 3))
          .build();
      client.getConnectionStateListenable().addListener((source, state) -> {
        if (waitsForLost ? state == ConnectionState.LOST : !state.isConnected()) TROUBLES.incrementAndGet();
      });
      client.start();
      if (!client.blockUntilConnected(10 * init.leaseMs(), MILLISECONDS)) throw new IOException("no server answers");
      if (init.permits() > 1) {
        return new Protocol.Library(
            List.of("timeout", "workers", "cancel", "permits"),
            name -> new Semaphore(new InterProcessSemaphoreV2(client, "/" + name, init.permits())));
      }
      return new Protocol.Library(
          List.of("timeout", "workers", "cancel", "permits", "reenter", "shared", "downgrade"),
          name -> new ReadWrite(new InterProcessReadWriteLock(client, "/" + name)));
    });
  }

  private static final class ReadWrite implements Protocol.Lock {
    private final InterProcessReadWriteLock lock;
    private int troublesBefore;

    ReadWrite(InterProcessReadWriteLock lock) {
      this.lock = lock;
    }

    private InterProcessMutex side(boolean shared) {
      return shared ? lock.readLock() : lock.writeLock();
    }

    public boolean acquire(boolean shared, Long timeoutMs) throws Exception {
      if (!side(true).isOwnedByCurrentThread() && !side(false).isOwnedByCurrentThread()) {
        troublesBefore = TROUBLES.get();
      }
      if (timeoutMs != null) return side(shared).acquire(timeoutMs, MILLISECONDS);
      side(shared).acquire();
      return true;
    }

    public boolean held(boolean shared) {
      return TROUBLES.get() == troublesBefore;
    }

    public boolean release(boolean shared) throws Exception {
      if (!side(shared).isOwnedByCurrentThread()) return false;
      side(shared).release();
      return true;
    }
  }

  private static final class Semaphore implements Protocol.Lock {
    private final InterProcessSemaphoreV2 semaphore;
    private Lease lease;
    private int troublesBefore;

    Semaphore(InterProcessSemaphoreV2 semaphore) {
      this.semaphore = semaphore;
    }

    public boolean acquire(boolean shared, Long timeoutMs) throws Exception {
      troublesBefore = TROUBLES.get();
      lease = timeoutMs == null ? semaphore.acquire() : semaphore.acquire(timeoutMs, MILLISECONDS);
      return lease != null;
    }

    public boolean held(boolean shared) {
      return TROUBLES.get() == troublesBefore;
    }

    public boolean release(boolean shared) throws Exception {
      lease.close();
      return true;
    }
  }
}
