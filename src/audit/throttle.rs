use parking_lot::Mutex;
use tokio::sync::Semaphore;

const FEWEST: usize = 3;
const AT_FIRST: usize = 12;

/// Limits the plays at once to what the machine bears: one more after each that ran smoothly, one
/// fewer after each that stalled.
pub struct Throttle {
    free: Semaphore,
    limit: Mutex<usize>,
    most: usize,
}

impl Throttle {
    pub fn new(most: usize) -> Self {
        let limit = most.min(AT_FIRST);
        Self {
            free: Semaphore::new(limit),
            limit: Mutex::new(limit),
            most,
        }
    }

    pub async fn admit<T>(
        &self,
        play: impl Future<Output = T>,
        stalled: impl FnOnce(&T) -> bool,
    ) -> T {
        let permit = self.free.acquire().await.expect("it is never closed");
        let outcome = play.await;
        let mut limit = self.limit.lock();
        match stalled(&outcome) {
            true if *limit > FEWEST => {
                *limit -= 1;
                permit.forget();
            }
            false if *limit < self.most => {
                *limit += 1;
                self.free.add_permits(1);
            }
            _ => {}
        }
        outcome
    }
}
