//! The people and email domains that staff have blocked.

use std::{collections::HashSet, sync::Arc};

use doorbuster_app::admin::models::BlocklistEntry;
use doorbuster_domain::{ids::PersonId, role::Role};
use parking_lot::RwLock;

use super::{
    email_address::{EmailAddress, MAX_ADDRESS_BYTES, normalize_domain},
    staff::Operator,
};
use crate::infra::{
    database::Database,
    error::{Error, Result},
    shop_settings::{SettingsChange, ShopSettings},
};

pub struct Blocklist {
    settings: Arc<ShopSettings>,
    shop_identity: Vec<u8>,
    patterns: RwLock<ParsedPatterns>,
}

#[derive(Default)]
struct ParsedPatterns {
    /// The settings revision that was parsed.
    revision: Option<i64>,
    person_ids: HashSet<PersonId>,
    domains: HashSet<String>,
}

impl ParsedPatterns {
    fn matches(&self, person_id: PersonId, email: &str) -> bool {
        let matches_domain = || {
            let domain = normalize_domain(email.rsplit('@').next().unwrap_or_default());
            std::iter::successors(Some(domain.as_str()), |domain| Some(domain.split_once('.')?.1))
                .any(|domain| self.domains.contains(domain))
        };
        self.person_ids.contains(&person_id) || (!self.domains.is_empty() && matches_domain())
    }
}

impl Blocklist {
    pub fn new(settings: Arc<ShopSettings>, shop_identity: Vec<u8>) -> Self {
        Self { settings, shop_identity, patterns: RwLock::default() }
    }

    /// A blocked address covers its aliases, and a blocked domain covers its subdomains.
    pub fn is_blocked(&self, person_id: PersonId, email: &str) -> bool {
        let revision = Some(self.settings.revision());
        let patterns = self.patterns.read();
        if patterns.revision == revision {
            return patterns.matches(person_id, email);
        }
        drop(patterns);
        let mut patterns = self.patterns.write();
        if patterns.revision != revision {
            *patterns = self.parse_patterns();
        }
        patterns.matches(person_id, email)
    }

    fn parse_patterns(&self) -> ParsedPatterns {
        let revision = Some(self.settings.revision());
        let patterns = self.settings.blocked_patterns();
        let addresses = patterns.iter().filter_map(|pattern| EmailAddress::parse(pattern).ok());
        ParsedPatterns {
            revision,
            person_ids: addresses.map(|address| self.get_person_id(&address)).collect(),
            domains: patterns.iter().filter(|pattern| !pattern.contains('@')).cloned().collect(),
        }
    }

    pub(super) fn get_person_id(&self, address: &EmailAddress) -> PersonId {
        address.compute_person_id(&self.shop_identity)
    }

    /// Returns the entries, newest first.
    pub async fn list(&self, database: &Database, operator: &Operator) -> Result<Vec<BlocklistEntry>> {
        operator.require_role(Role::Manager)?;
        let rows = sqlx::query_as("SELECT id, pattern, created_at FROM blocked ORDER BY id DESC")
            .fetch_all(database.pool()?)
            .await?;
        Ok(rows.into_iter().map(|(id, pattern, created_at)| BlocklistEntry { id, pattern, created_at }).collect())
    }

    pub async fn block(&self, operator: &Operator, input: &str) -> Result<()> {
        operator.require_role(Role::Manager)?;
        let pattern = parse_pattern(input)
            .ok_or_else(|| Error::invalid("pattern", "Enter a mail address, or a domain such as example.com."))?;
        // Erasing a shopper does not change the activity log, so the entry names only the domain.
        let description = match pattern.split_once('@') {
            Some((_, domain)) => format!("Blocked an address at {domain}"),
            None => format!("Blocked {pattern}"),
        };
        self.settings.commit_change(SettingsChange::Block { pattern: &pattern }, &operator.name, &description).await
    }

    pub async fn unblock(&self, operator: &Operator, id: i64) -> Result<()> {
        operator.require_role(Role::Manager)?;
        self.settings.commit_change(SettingsChange::Unblock { id }, &operator.name, &format!("Lifted block {id}")).await
    }
}

/// Returns an account or a domain. A domain may be entered as `*@example.com`, `@example.com` or `*.example.com`.
fn parse_pattern(input: &str) -> Option<String> {
    let domain = input.trim_start_matches(['*', '@', '.']);
    match EmailAddress::parse(input) {
        Ok(address) if domain == input => Some(address.to_account()),
        _ => EmailAddress::parse(&format!("a@{domain}")).ok().map(|_| normalize_domain(domain)),
    }
    .filter(|pattern| pattern.len() <= MAX_ADDRESS_BYTES)
}
