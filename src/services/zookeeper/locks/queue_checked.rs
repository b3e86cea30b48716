use super::recipe::Recipe;
use crate::driver::{Can, Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-queue-checked",
    about: "The queue, waiting only if the predecessor still exists; a refused try keeps its node",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "A holder that is cut off never learns of it; the queue stops behind a try-lock that never comes back",
        fix: "Stop believing once the session may have ended; delete the node of a refused try",
    }),
    connect: connect::<QueueChecked>,
};

struct QueueChecked {
    recipe: Recipe,
    nodes: Holds<String>,
}

#[async_trait]
impl Lock for QueueChecked {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            recipe: Recipe::connect(init).await?,
            nodes: Holds::default(),
        })
    }

    fn can(&self) -> Vec<Can> {
        vec![Can::Timeout]
    }

    async fn acquire(&self, claim: &Claim, wait: &Wait) -> Result<Option<Grant>> {
        let node = match self.nodes.leave(claim) {
            Some(kept) => kept,
            None => self.recipe.enqueue(claim).await?,
        };
        self.nodes.enter(claim, node.clone());
        while let Some(predecessor) = self.recipe.predecessor(claim, &node).await? {
            if let (Some(_), watcher) = self.recipe.zk.check_and_watch_stat(&predecessor).await? {
                tokio::select! {
                    _ = watcher.changed() => {}
                    () = wait.over() => return Ok(None),
                }
            }
        }
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(node) = self.nodes.leave(claim) {
            self.recipe.zk.delete(&node, None).await?;
        }
        Ok(())
    }
}
