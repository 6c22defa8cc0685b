//! A copy of a whole sandbox, and the memory that it is charged for.
//!
//! Terrain, paint and the like are copied on write. Each version of them is charged once, however
//! many checkpoints share it, and not at all while the live sandbox has it too.

use std::sync::Arc;

use super::budget::{Account, Charge};
use crate::sandbox::{Allocation, Sandbox};

pub struct Checkpoint {
    pub sandbox: Sandbox,
    own: Charge,
    shared: Vec<Arc<SharedCharge>>,
}

struct SharedCharge {
    allocation: Allocation,
    charge: Charge,
}

impl Checkpoint {
    /// The most that dropping it can free.
    pub fn bytes(&self) -> usize {
        self.own.bytes() + self.shared.iter().map(|shared| shared.charge.bytes()).sum::<usize>()
    }
}

pub struct Checkpointer {
    account: Account,
    /// What the live sandbox shared with its last checkpoint, in order.
    live: Vec<Arc<SharedCharge>>,
}

impl Checkpointer {
    pub fn new(account: Account) -> Self {
        Self { account, live: Vec::new() }
    }

    pub fn take(&mut self, sandbox: &Sandbox) -> Arc<Checkpoint> {
        let mut allocations = sandbox.shared_allocations();
        allocations.sort_unstable();
        let share = |allocation| match self
            .live
            .binary_search_by_key(&allocation, |it| it.allocation)
        {
            Ok(known) => self.live[known].clone(),
            Err(_) => Arc::new(SharedCharge { allocation, charge: Charge::new(&self.account, 0) }),
        };
        let checkpoint = Checkpoint {
            sandbox: sandbox.clone(),
            own: Charge::new(&self.account, sandbox.own_bytes()),
            shared: allocations.into_iter().map(share).collect(),
        };
        self.follow(Some(&checkpoint));
        Arc::new(checkpoint)
    }

    /// Notes which checkpoint the live sandbox now has its parts from, if any.
    pub fn follow(&mut self, checkpoint: Option<&Checkpoint>) {
        self.live.iter().for_each(|shared| shared.charge.set(shared.allocation.bytes));
        self.live = checkpoint.map(|checkpoint| checkpoint.shared.clone()).unwrap_or_default();
        self.live.iter().for_each(|shared| shared.charge.set(0));
    }
}
