//! Orders and waitlist entries: the use cases of shoppers and staff, and the reads behind them.
//!
//! Every write is a command to `inventory`. Reads that many shoppers make at once are batched across sales, with one
//! query for each table.

mod access;
mod details;
mod fulfilment;
mod history;
pub mod json;
mod participation;
mod query;
mod reservation;
mod search;
mod shopper_status;
mod summaries;
mod waitlist;

use std::sync::Arc;

use doorbuster_domain::{
    ids::OrderId,
    order::{OrderDetails, OrderSummary},
};
use futures_util::future::BoxFuture;
use sqlx::MySqlConnection;

use self::participation::{Participation, ParticipationKey};
pub use self::{
    access::Caller,
    fulfilment::MAX_TRACKING_CHARS,
    search::{ORDERS_PER_PAGE, OrderFilter},
    shopper_status::EntryStatus,
};
use crate::{
    catalog::Catalog,
    infra::{
        batcher::Batcher,
        database::Database,
        error::{Error, Result},
        runtime::Runtimes,
    },
    inventory::Inventory,
};

/// The size of the chunks in which a bulk action reads or changes orders.
const ORDERS_PER_CHUNK: usize = 1000;

pub struct Orders {
    database: Arc<Database>,
    inventory: Arc<Inventory>,
    catalog: Arc<Catalog>,
    summaries: Batcher<OrderId, Option<OrderSummary>>,
    details: Batcher<OrderId, Option<OrderDetails>>,
    participations: Batcher<ParticipationKey, Participation>,
}

impl Orders {
    pub fn new(database: Arc<Database>, inventory: Arc<Inventory>, catalog: Arc<Catalog>, runtimes: &Runtimes) -> Self {
        Self {
            summaries: create_batcher(&database, runtimes, |connection, ids| {
                Box::pin(summaries::load_by_ids(connection, ids))
            }),
            details: create_batcher(&database, runtimes, |connection, ids| {
                Box::pin(details::load_by_ids(connection, ids))
            }),
            participations: create_batcher(&database, runtimes, |connection, keys| {
                Box::pin(participation::load_participations(connection, keys))
            }),
            database,
            inventory,
            catalog,
        }
    }

    /// Reads an order without checking access to it or claiming it.
    pub async fn load_summary(&self, id: OrderId) -> Result<OrderSummary> {
        self.summaries.load(id).await?.ok_or(Error::NotFound)
    }

    /// Reads an order and its payments without checking access to it or claiming it.
    pub async fn load_details(&self, id: OrderId) -> Result<OrderDetails> {
        self.details.load(id).await?.ok_or(Error::NotFound)
    }

    /// Like `load_summary`, for any number of orders. Returns those that exist, sorted by id.
    pub async fn load_summaries(&self, ids: &[OrderId]) -> Result<Vec<OrderSummary>> {
        let mut connection = self.database.pool()?.acquire().await?;
        let mut found = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(ORDERS_PER_CHUNK) {
            found.extend(summaries::load_by_ids(&mut connection, chunk).await?.into_iter().flatten());
        }
        found.sort_unstable_by_key(|summary| summary.order.id);
        Ok(found)
    }
}

type LoadBatch<Key, Value> = for<'a> fn(&'a mut MySqlConnection, &'a [Key]) -> BoxFuture<'a, Result<Vec<Value>>>;

/// Creates a batcher that runs all of a batch's queries on one connection.
fn create_batcher<Key: Send + Sync + 'static, Value: Send + 'static>(
    database: &Arc<Database>,
    runtimes: &Runtimes,
    load: LoadBatch<Key, Value>,
) -> Batcher<Key, Value> {
    let database = Arc::clone(database);
    Batcher::new(runtimes.main.clone(), move |keys: Vec<Key>| {
        let pool = database.pool();
        async move { load(&mut *pool?.acquire().await?, &keys).await }
    })
}
