//! Bounds the memory of all rooms' histories, at the expense of whichever has the most.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::lock::lock;

pub trait Shrink: Send + Sync {
    /// Drops the thing that is worth least. Returns false if there is nothing left.
    fn shrink(&self) -> bool;
}

pub struct HistoryBudget {
    pub limit: usize,
    used: Arc<AtomicUsize>,
    histories: Mutex<Vec<(Account, Weak<dyn Shrink>)>>,
}

impl HistoryBudget {
    /// `limit` is in bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default(), histories: Mutex::default() }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Makes a history, which is to charge all that it holds to the account that it is given.
    pub(super) fn register<T: Shrink + 'static>(&self, make: impl FnOnce(Account) -> T) -> Arc<T> {
        let account = Account { own: Arc::default(), total: self.used.clone() };
        let history = Arc::new(make(account.clone()));
        let mut histories = lock(&self.histories);
        histories.retain(|(_, history)| history.strong_count() > 0);
        histories.push((account, Arc::downgrade(&history) as Weak<dyn Shrink>));
        history
    }

    /// The caller must not hold the lock of any history.
    pub(super) fn enforce(&self) {
        while self.used() > self.limit {
            let histories = lock(&self.histories);
            let largest = histories.iter().max_by_key(|(account, _)| account.own.load(Relaxed));
            let largest = largest.and_then(|(_, history)| history.upgrade());
            drop(histories);
            if !largest.is_some_and(|history| history.shrink()) {
                return;
            }
        }
    }
}

/// The bytes that one room uses, which also count toward those of all.
#[derive(Clone)]
pub struct Account {
    own: Arc<AtomicUsize>,
    total: Arc<AtomicUsize>,
}

/// Bytes that count against an account until this is dropped.
pub struct Charge {
    account: Account,
    bytes: AtomicUsize,
}

impl Charge {
    pub fn new(account: &Account, bytes: usize) -> Self {
        let charge = Self { account: account.clone(), bytes: AtomicUsize::new(0) };
        charge.set(bytes);
        charge
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn set(&self, bytes: usize) {
        // The addition wraps, and so subtracts when the charge falls.
        let change = bytes.wrapping_sub(self.bytes.swap(bytes, Relaxed));
        self.account.own.fetch_add(change, Relaxed);
        self.account.total.fetch_add(change, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
