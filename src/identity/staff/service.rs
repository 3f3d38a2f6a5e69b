//! The state that the staff use cases share. Each of the sibling modules adds one group of methods to `Staff`.

use std::{net::IpAddr, num::NonZeroU32, sync::Arc};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::infra::{
    activity_log,
    database::{Database, Transaction},
    error::{Error, Result},
    job_queue::JobQueue,
    shop_settings::ShopSettings,
};

const NETWORK_QUOTA: Quota = Quota::per_minute(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(40).unwrap());
const ACCOUNT_QUOTA: Quota = Quota::per_hour(NonZeroU32::new(20).unwrap());

pub struct Staff {
    pub(super) database: Arc<Database>,
    pub(super) settings: Arc<ShopSettings>,
    pub(super) job_queue: Arc<JobQueue>,
    pub(super) has_mailer: bool,
    network_rate_limiter: DefaultKeyedRateLimiter<IpAddr>,
    account_rate_limiter: DefaultKeyedRateLimiter<String>,
}

impl Staff {
    pub fn new(
        database: Arc<Database>,
        settings: Arc<ShopSettings>,
        job_queue: Arc<JobQueue>,
        has_mailer: bool,
    ) -> Self {
        Self {
            database,
            settings,
            job_queue,
            has_mailer,
            network_rate_limiter: RateLimiter::keyed(NETWORK_QUOTA),
            account_rate_limiter: RateLimiter::keyed(ACCOUNT_QUOTA),
        }
    }

    /// Counts an anonymous attempt. These are limited by network, so that a third party cannot lock an account.
    pub(super) fn check_network_rate_limit(&self, network: IpAddr) -> Result<()> {
        self.network_rate_limiter.check_key(&network).map_err(|_| Error::RateLimited)
    }

    /// Counts an attempt by a caller who already has the account's password or session.
    pub(super) fn check_account_rate_limit(&self, account: &str) -> Result<()> {
        self.account_rate_limiter.check_key(&account.to_owned()).map_err(|_| Error::RateLimited)
    }

    pub fn evict_idle(&self) {
        self.network_rate_limiter.retain_recent();
        self.account_rate_limiter.retain_recent();
    }

    /// Deletes expired sessions and links.
    pub async fn delete_expired(&self) -> Result<()> {
        for sql in ["DELETE FROM staff_sessions WHERE expires_at < ?", "DELETE FROM staff_links WHERE expires_at < ?"] {
            sqlx::query(sql).bind(self.database.now()).execute(self.database.pool()?).await?;
        }
        Ok(())
    }
}

/// Commits `transaction` together with an entry in the activity log.
pub async fn commit_with_log_entry(
    database: &Database,
    mut transaction: Transaction,
    actor: &str,
    description: &str,
) -> Result<()> {
    activity_log::record(&mut transaction, actor, description, database.now()).await?;
    transaction.commit().await
}
