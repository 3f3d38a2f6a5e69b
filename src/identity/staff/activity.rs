//! Reads the log of staff actions.

use doorbuster_app::admin::models::ActivityEntry;
use doorbuster_domain::role::Role;

use super::{operator::Operator, service::Staff};
use crate::infra::error::Result;

pub const ACTIVITY_PAGE_SIZE: usize = 100;

impl Staff {
    /// Returns a page of the entries whose ids are below `before_id`, newest first.
    pub async fn list_activity(&self, operator: &Operator, before_id: Option<i64>) -> Result<Vec<ActivityEntry>> {
        operator.require_role(Role::Owner)?;
        let rows =
            sqlx::query_as("SELECT id, created_at, who, what FROM activity WHERE id < ? ORDER BY id DESC LIMIT ?")
                .bind(before_id.unwrap_or(i64::MAX))
                .bind(ACTIVITY_PAGE_SIZE as i64)
                .fetch_all(self.database.pool()?)
                .await?;
        Ok(rows
            .into_iter()
            .map(|(id, time, actor, description)| ActivityEntry { id, time, actor, description })
            .collect())
    }
}
