//! What all the simulations of a process share.

use std::{num::NonZeroU32, sync::Arc};

use tokio::sync::mpsc;

use super::admin::AdminRequest;
use crate::{history::HistoryBudget, metrics::Metrics, pool::Pool, session::ReplyBudget};

pub struct Services {
    pub pool: Pool,
    pub metrics: Arc<Metrics>,
    pub reply_budget: Arc<ReplyBudget>,
    pub history: Arc<HistoryBudget>,
    pub admin: mpsc::UnboundedSender<AdminRequest>,
    pub snapshot_hz: u32,
    /// The limit on each connection's commands a second.
    pub rate_limit: NonZeroU32,
}

impl Services {
    /// Also returns the requests that the server is to answer.
    pub fn new(
        cores: usize,
        history_bytes: usize,
        snapshot_hz: u32,
        rate_limit: NonZeroU32,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<AdminRequest>) {
        let (admin, requests) = mpsc::unbounded_channel();
        let (metrics, reply_budget) = (Arc::new(Metrics::new()), Arc::new(ReplyBudget::new()));
        let (pool, history) = (Pool::new(cores), Arc::new(HistoryBudget::new(history_bytes)));
        (
            Arc::new(Self { pool, metrics, reply_budget, history, admin, snapshot_hz, rate_limit }),
            requests,
        )
    }
}
