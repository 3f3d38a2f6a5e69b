//! Running draws.
//!
//! The ranking is a function of the secret and the frozen entries, and is stored in one transaction. So any process may
//! run a draw, at any time after the opening, and a second one finds it done.

use doorbuster_domain::{
    command::Command,
    ids::SaleId,
    waitlist::{DrawEntrant, DrawResult},
};
use futures_util::{StreamExt, stream};

pub use super::draw_ranks::load_draw_ranks;
use super::service::Inventory;
use crate::infra::{
    database::Database,
    error::{Error, Result},
};

const MAX_CONCURRENT_DRAWS: usize = 3;

impl Inventory {
    pub async fn run_due_draws(&self) -> Result<()> {
        let sale_ids: Vec<SaleId> = sqlx::query_scalar(
            "SELECT id FROM sales WHERE mode = 'draw' AND drawn = FALSE AND start_time <= ? AND published",
        )
        .bind(self.database().now())
        .fetch_all(self.database().pool()?)
        .await?;
        let draws = stream::iter(sale_ids).map(|sale_id| self.run_draw(sale_id)).buffer_unordered(MAX_CONCURRENT_DRAWS);
        draws.collect::<Vec<_>>().await.into_iter().collect()
    }

    async fn run_draw(&self, sale_id: SaleId) -> Result<()> {
        self.execute(sale_id, Command::Expire).await?;
        let pool = self.database().pool()?;
        let frozen_count =
            sqlx::query_scalar::<_, Option<i64>>("SELECT frozen_count FROM sales WHERE id = ? AND NOT drawn");
        let Some(frozen_count) = frozen_count.bind(sale_id).fetch_optional(pool).await?.flatten() else {
            return Ok(());
        };
        // Frozen entries cannot change, so this needs no lock, and later entries can be made meanwhile.
        let entrants: Vec<DrawEntrant> = sqlx::query_as(
            "SELECT number, quantity, ticket, variant_id FROM entries WHERE sale_id = ? AND number <= ?",
        )
        .bind(sale_id)
        .bind(frozen_count)
        .fetch_all(pool)
        .await?;
        let secret = load_draw_secret(self.database(), sale_id).await?;
        let ranking = tokio::task::spawn_blocking(move || DrawResult::compute(&secret, &entrants, frozen_count));
        self.execute(sale_id, Command::FinishDraw(ranking.await.map_err(Error::internal)?)).await.map(drop)
    }
}

pub async fn load_draw_secret(database: &Database, sale_id: SaleId) -> Result<String> {
    let query = sqlx::query_scalar("SELECT draw_secret FROM listings WHERE sale_id = ?").bind(sale_id);
    Ok(query.fetch_one(database.pool()?).await?)
}
