use super::recipe::Recipe;
use crate::driver::{Claim, Grant, Holds, Init, Lock, Wait, async_trait};
use crate::services::{BuiltinLock, Flaw, connect};
use anyhow::Result;
use picklock_histories::Promise;

pub const LOCK: BuiltinLock = BuiltinLock {
    name: "zk-queue",
    about: "Queues sequential nodes, each watching the one before",
    promise: Promise::Lease,
    flaw: Some(Flaw {
        breaks: "The predecessor goes before the watch is set, with no fault at all; a lost connection passes for a grant",
        fix: "Wait only if the predecessor still exists; treat an error as no grant",
    }),
    connect: connect::<Queue>,
};

struct Queue {
    recipe: Recipe,
    nodes: Holds<String>,
}

impl Queue {
    async fn wait_in_line(&self, claim: &Claim) -> Result<()> {
        let node = self.recipe.enqueue(claim).await?;
        self.nodes.enter(claim, node.clone());
        while let Some(predecessor) = self.recipe.predecessor(claim, &node).await? {
            let (_, watcher) = self.recipe.zk.check_and_watch_stat(&predecessor).await?;
            self.recipe.any_event(watcher).await;
        }
        Ok(())
    }
}

#[async_trait]
impl Lock for Queue {
    async fn connect(init: Init) -> Result<Self> {
        Ok(Self {
            recipe: Recipe::connect(init).await?,
            nodes: Holds::default(),
        })
    }

    async fn acquire(&self, claim: &Claim, _: &Wait) -> Result<Option<Grant>> {
        let _ = self.wait_in_line(claim).await;
        Ok(Some(Grant::PLAIN))
    }

    async fn held(&self, _: &Claim) -> Result<bool> {
        Ok(true)
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        if let Some(node) = self.nodes.leave(claim) {
            self.recipe.delete(&node, None).await;
        }
        Ok(())
    }
}
