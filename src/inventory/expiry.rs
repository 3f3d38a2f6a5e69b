//! Expires holds at their deadline, whether or not anyone visits, and continues to serve long waitlists.

use doorbuster_domain::{command::Command, ids::SaleId};
use futures_util::{StreamExt, stream};

use super::service::Inventory;
use crate::infra::{database::sql_now, error::Result};

/// Each takes a connection of its own.
const MAX_CONCURRENT_SALES: usize = 4;

impl Inventory {
    /// Gives each due sale one batch per round, so that a large sale does not delay the others.
    pub async fn expire_due_holds(&self) -> Result<()> {
        loop {
            let query = sqlx::query_scalar(concat!("SELECT id FROM sales WHERE due_at <= ", sql_now!()));
            let sale_ids: Vec<SaleId> = query.fetch_all(self.database().inventory_pool()?).await?;
            let commands = stream::iter(sale_ids).map(|sale_id| self.execute(sale_id, Command::Expire));
            let results: Vec<_> = commands.buffer_unordered(MAX_CONCURRENT_SALES).collect().await;
            if results.iter().all(Result::is_err) {
                return results.into_iter().try_for_each(|result| result.map(drop));
            }
        }
    }
}
