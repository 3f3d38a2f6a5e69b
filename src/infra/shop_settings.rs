//! The merchant's settings, which every process keeps in memory: the profile, webhook endpoints and blocked patterns.

use std::sync::{
    Arc,
    atomic::{AtomicI64, AtomicU64, Ordering},
};

use doorbuster_app::{admin::models::WebhookEndpoint, site::Site};
use doorbuster_domain::profile::Profile;
use parking_lot::RwLock;
use sqlx::MySqlConnection;

use super::{activity_log, database::Database, error::Result};

/// The caller validates the values and checks the operator's role.
pub enum SettingsChange<'a> {
    SaveProfile(&'a Profile),
    Block { pattern: &'a str },
    Unblock { id: i64 },
    AddWebhookEndpoint { url: &'a str, secret: &'a str },
    RemoveWebhookEndpoint { id: i64 },
}

pub struct ShopSettings {
    database: Arc<Database>,
    snapshot: RwLock<SettingsSnapshot>,
    /// The revision of `snapshot`, readable without its lock.
    revision: AtomicI64,
    page_generation: Arc<AtomicU64>,
}

struct SettingsSnapshot {
    site: Arc<Site>,
    webhook_endpoints: Arc<[WebhookEndpoint]>,
    blocked_patterns: Arc<[String]>,
}

impl ShopSettings {
    /// The stored profile, if there is one, replaces `site.profile`.
    pub async fn load(database: Arc<Database>, site: Site) -> Result<Self> {
        let snapshot = SettingsSnapshot {
            site: Arc::new(site),
            webhook_endpoints: Arc::default(),
            blocked_patterns: Arc::default(),
        };
        let settings = Self {
            database,
            snapshot: RwLock::new(snapshot),
            revision: AtomicI64::new(0),
            page_generation: Arc::default(),
        };
        settings.refresh().await?;
        Ok(settings)
    }

    pub fn site(&self) -> Arc<Site> {
        Arc::clone(&self.snapshot.read().site)
    }

    /// Reads the profile without the reference count update of `site`, for code that runs on every request.
    pub fn with_profile<Output>(&self, read: impl FnOnce(&Profile) -> Output) -> Output {
        read(&self.snapshot.read().site.profile)
    }

    pub fn webhook_endpoints(&self) -> Arc<[WebhookEndpoint]> {
        Arc::clone(&self.snapshot.read().webhook_endpoints)
    }

    pub fn has_webhooks(&self) -> bool {
        !self.snapshot.read().webhook_endpoints.is_empty()
    }

    /// Returns the blocked email addresses and domains.
    pub fn blocked_patterns(&self) -> Arc<[String]> {
        Arc::clone(&self.snapshot.read().blocked_patterns)
    }

    /// A value that is read after this call is at least as recent as the returned revision.
    pub fn revision(&self) -> i64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Returns the counter that `invalidate_pages` increments, for `Cache::with_generation`.
    pub fn page_generation(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.page_generation)
    }

    /// Invalidates this process's cached pages, so that the author of a change sees it at once.
    pub fn invalidate_pages(&self) {
        self.page_generation.fetch_add(1, Ordering::SeqCst);
    }

    /// Reloads the settings if any process has changed them.
    pub async fn refresh(&self) -> Result<()> {
        let pool = self.database.pool()?;
        let changed: Option<(i64, Option<String>)> =
            sqlx::query_as("SELECT revision, profile FROM setup WHERE revision <> ?")
                .bind(self.revision())
                .fetch_optional(pool)
                .await?;
        let Some((revision, profile)) = changed else { return Ok(()) };
        let site = Arc::new(Site { profile: parse_profile(profile)?, ..Site::clone(&self.site()) });
        let endpoint_rows: Vec<(i64, String, String)> =
            sqlx::query_as("SELECT id, url, secret FROM webhook_endpoints ORDER BY id").fetch_all(pool).await?;
        let blocked_patterns: Vec<String> = sqlx::query_scalar("SELECT pattern FROM blocked").fetch_all(pool).await?;
        // If two refreshes overlap and the older one finishes last, the next refresh corrects it.
        let mut snapshot = self.snapshot.write();
        *snapshot = SettingsSnapshot {
            site,
            webhook_endpoints: endpoint_rows
                .into_iter()
                .map(|(id, url, secret)| WebhookEndpoint { id, url, secret })
                .collect(),
            blocked_patterns: blocked_patterns.into(),
        };
        self.revision.store(revision, Ordering::Release);
        self.invalidate_pages();
        Ok(())
    }

    /// Commits `change` with its activity log entry and a new revision, which makes every process reload the settings.
    pub async fn commit_change(&self, change: SettingsChange<'_>, actor: &str, description: &str) -> Result<()> {
        let now = self.database.now();
        let mut transaction = self.database.begin().await?;
        increment_revision(&mut transaction).await?;
        let query = match change {
            SettingsChange::SaveProfile(profile) => {
                sqlx::query("UPDATE setup SET profile = ?").bind(serde_json::to_string(profile)?)
            }
            SettingsChange::Block { pattern } => {
                sqlx::query("INSERT INTO blocked (pattern, created_at) VALUES (?, ?) ON DUPLICATE KEY UPDATE id = id")
                    .bind(pattern)
                    .bind(now)
            }
            SettingsChange::Unblock { id } => sqlx::query("DELETE FROM blocked WHERE id = ?").bind(id),
            SettingsChange::AddWebhookEndpoint { url, secret } => {
                sqlx::query("INSERT INTO webhook_endpoints (url, secret) VALUES (?, ?)").bind(url).bind(secret)
            }
            SettingsChange::RemoveWebhookEndpoint { id } => {
                sqlx::query("DELETE FROM webhook_deliveries WHERE endpoint_id = ?")
                    .bind(id)
                    .execute(&mut *transaction)
                    .await?;
                sqlx::query("DELETE FROM webhook_endpoints WHERE id = ?").bind(id)
            }
        };
        query.execute(&mut *transaction).await?;
        activity_log::record(&mut transaction, actor, description, now).await?;
        transaction.commit().await?;
        self.refresh().await
    }
}

/// Creates the settings row if it is missing, increments its revision, and holds its lock until the transaction ends.
pub async fn increment_revision(connection: &mut MySqlConnection) -> Result<()> {
    sqlx::query("INSERT INTO setup (id, revision) VALUES (1, 1) ON DUPLICATE KEY UPDATE revision = revision + 1")
        .execute(connection)
        .await?;
    Ok(())
}

/// Reads the stored profile, for commands that run without `ShopSettings`.
pub async fn load_profile(database: &Database) -> Result<Profile> {
    let stored: Option<Option<String>> =
        sqlx::query_scalar("SELECT profile FROM setup").fetch_optional(database.pool()?).await?;
    parse_profile(stored.flatten())
}

fn parse_profile(stored: Option<String>) -> Result<Profile> {
    Ok(serde_json::from_str(stored.as_deref().unwrap_or("{}"))?)
}
