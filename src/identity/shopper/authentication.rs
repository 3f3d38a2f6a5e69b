//! Issues, verifies and revokes shopper tokens.

use std::{
    collections::{BTreeMap, HashMap},
    num::NonZeroU32,
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use doorbuster_domain::{
    ids::{PersonId, ShopperId},
    role::Role,
    time::{MINUTE_SECONDS, Timestamp},
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;
use sqlx::{FromRow, QueryBuilder};

use super::token::{Shopper, TOKEN_LIFETIME_SECONDS, TokenSigner};
use crate::{
    identity::{
        blocklist::Blocklist,
        email_address::{EmailAddress, parse_addresses},
        staff::Operator,
    },
    infra::{
        database::{Database, Transaction, push_in_list},
        error::{Error, Result},
    },
};

const MAX_TOKENS_PER_CALL: usize = 1000;
const REQUEST_QUOTA: Quota = Quota::per_second(NonZeroU32::new(20).unwrap()).allow_burst(NonZeroU32::new(60).unwrap());
const MAX_INSERT_RETRIES: usize = 3;
/// A revocation may commit well after its `created_at`, so consecutive reads overlap by this much.
const REVOCATION_OVERLAP_SECONDS: i64 = MINUTE_SECONDS;

pub struct Shoppers {
    database: Arc<Database>,
    blocklist: Arc<Blocklist>,
    signer: TokenSigner,
    rate_limiter: DefaultKeyedRateLimiter<ShopperId>,
    /// The ranges of `signed_in_at` whose tokens are revoked.
    revocations: RwLock<HashMap<ShopperId, Vec<RangeInclusive<Timestamp>>>>,
    revocations_loaded_at: AtomicI64,
}

#[derive(FromRow)]
struct AccountRow {
    account: String,
    id: ShopperId,
    email: String,
    #[sqlx(rename = "person")]
    person_id: PersonId,
}

impl Shoppers {
    pub fn new(database: Arc<Database>, blocklist: Arc<Blocklist>, signing_key: &[u8]) -> anyhow::Result<Self> {
        Ok(Self {
            database,
            blocklist,
            signer: TokenSigner::new(signing_key)?,
            rate_limiter: RateLimiter::keyed(REQUEST_QUOTA),
            revocations: RwLock::default(),
            revocations_loaded_at: AtomicI64::new(0),
        })
    }

    /// Does no I/O. Each call counts against the shopper's rate limit.
    pub fn authenticate(&self, token: &str) -> Result<Shopper> {
        let shopper = self.signer.verify(token, self.database.now()).ok_or(Error::Unauthenticated)?;
        if self.is_revoked(&shopper) {
            return Err(Error::Unauthenticated);
        }
        if self.blocklist.is_blocked(shopper.person_id, &shopper.email) {
            return Err(Error::Blocked);
        }
        self.rate_limiter.check_key(&shopper.id).map_err(|_| Error::RateLimited)?;
        Ok(shopper)
    }

    fn is_revoked(&self, shopper: &Shopper) -> bool {
        let revocations = self.revocations.read();
        revocations.get(&shopper.id).into_iter().flatten().any(|range| range.contains(&shopper.signed_in_at))
    }

    pub fn get_person_id(&self, address: &EmailAddress) -> PersonId {
        self.blocklist.get_person_id(address)
    }

    pub(super) fn is_blocked(&self, address: &EmailAddress) -> bool {
        self.blocklist.is_blocked(self.get_person_id(address), address.as_str())
    }

    pub(super) fn create_token(&self, shopper: &Shopper) -> String {
        self.signer.sign(shopper)
    }

    /// Returns the token of a load test's shopper, with `number` counted from 1. Only a rehearsal's sale accepts it.
    pub fn create_simulated_token(&self, number: i64) -> String {
        self.create_token(&Shopper {
            id: ShopperId(-number),
            person_id: PersonId(-number),
            signed_in_at: self.database.now(),
            email: String::new(),
        })
    }

    /// Returns a token for each of `emails`, for a merchant's site that has authenticated these shoppers itself.
    pub async fn create_tokens(&self, operator: &Operator, emails: &[String]) -> Result<Vec<String>> {
        operator.require_role(Role::Manager)?;
        if emails.len() > MAX_TOKENS_PER_CALL {
            return Err(Error::invalid("emails", format!("Send at most {MAX_TOKENS_PER_CALL} addresses in one call.")));
        }
        let shoppers = self.find_or_create_accounts(&parse_addresses(emails)?).await?;
        Ok(shoppers.iter().map(|shopper| self.create_token(shopper)).collect())
    }

    /// Returns one shopper for each of `addresses`, in order.
    pub(super) async fn find_or_create_accounts(&self, addresses: &[EmailAddress]) -> Result<Vec<Shopper>> {
        if addresses.is_empty() {
            return Ok(Vec::new());
        }
        // Sorted, so that concurrent calls lock the accounts that they share in the same order.
        let accounts: BTreeMap<String, &EmailAddress> =
            addresses.iter().rev().map(|address| (address.to_account(), address)).collect();
        let mut retry_count = 0;
        let rows = loop {
            // Gap locks can still deadlock the inserts.
            match self.upsert_accounts(&accounts).await {
                Err(Error::Busy) if retry_count < MAX_INSERT_RETRIES => retry_count += 1,
                rows => break rows?,
            }
        };
        let signed_in_at = self.database.now();
        let shoppers: HashMap<String, Shopper> = rows
            .into_iter()
            .map(|row| (row.account, Shopper { id: row.id, person_id: row.person_id, signed_in_at, email: row.email }))
            .collect();
        addresses.iter().map(|address| shoppers.get(&address.to_account()).cloned().ok_or(Error::Busy)).collect()
    }

    async fn upsert_accounts(&self, accounts: &BTreeMap<String, &EmailAddress>) -> Result<Vec<AccountRow>> {
        let mut connection = self.database.pool()?.acquire().await?;
        let mut insert = QueryBuilder::new("INSERT INTO shoppers (account, email, person) ");
        insert.push_values(accounts, |mut row, (account, address)| {
            row.push_bind(account).push_bind(address.as_str()).push_bind(self.get_person_id(address));
        });
        insert.push(" ON DUPLICATE KEY UPDATE id = id");
        insert.build().persistent(accounts.len() == 1).execute(&mut *connection).await?;
        let mut select = QueryBuilder::new("SELECT account, id, email, person FROM shoppers WHERE account IN ");
        push_in_list(&mut select, accounts.keys().map(String::as_str));
        Ok(select.build_query_as().fetch_all(&mut *connection).await?)
    }

    /// Revokes the token of `shopper`, in every process. Their other tokens stay valid.
    pub async fn sign_out(&self, shopper: &Shopper) -> Result<()> {
        let transaction = self.database.begin().await?;
        self.commit_with_revocation(transaction, shopper.id, shopper.signed_in_at..=shopper.signed_in_at).await
    }

    /// Commits `transaction` together with the revocation of the tokens that were issued within `issued`.
    pub(super) async fn commit_with_revocation(
        &self,
        mut transaction: Transaction,
        shopper_id: ShopperId,
        issued: RangeInclusive<Timestamp>,
    ) -> Result<()> {
        sqlx::query("INSERT INTO revocations (shopper_id, issued_from, issued_to, created_at) VALUES (?, ?, ?, ?)")
            .bind(shopper_id)
            .bind(issued.start())
            .bind(issued.end())
            .bind(self.database.now())
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        self.cache_revocation(shopper_id, issued);
        Ok(())
    }

    fn cache_revocation(&self, shopper_id: ShopperId, issued: RangeInclusive<Timestamp>) {
        let mut revocations = self.revocations.write();
        let ranges = revocations.entry(shopper_id).or_default();
        if !ranges.contains(&issued) {
            ranges.push(issued);
        }
    }

    /// Loads the revocations that any process has stored since the last call.
    pub async fn load_revocations(&self) -> Result<()> {
        let now = self.database.now();
        let loaded_at = Timestamp(self.revocations_loaded_at.load(Ordering::Relaxed));
        let rows: Vec<(ShopperId, Timestamp, Timestamp)> =
            sqlx::query_as("SELECT shopper_id, issued_from, issued_to FROM revocations WHERE created_at > ?")
                .bind(loaded_at.add_seconds(-REVOCATION_OVERLAP_SECONDS))
                .fetch_all(self.database.pool()?)
                .await?;
        for (shopper_id, issued_from, issued_to) in rows {
            self.cache_revocation(shopper_id, issued_from..=issued_to);
        }
        self.revocations_loaded_at.store(now.0, Ordering::Relaxed);
        Ok(())
    }

    /// Frees the memory of idle rate limits, and of revocations whose tokens have expired.
    pub fn evict_idle(&self) {
        self.rate_limiter.retain_recent();
        self.rate_limiter.shrink_to_fit();
        let oldest_valid = self.database.now().add_seconds(-TOKEN_LIFETIME_SECONDS);
        self.revocations.write().retain(|_, ranges| ranges.iter().any(|range| oldest_valid < *range.end()));
    }

    pub async fn delete_expired_revocations(&self) -> Result<()> {
        sqlx::query("DELETE FROM revocations WHERE created_at < ?")
            .bind(self.database.now().add_seconds(-TOKEN_LIFETIME_SECONDS))
            .execute(self.database.pool()?)
            .await?;
        Ok(())
    }
}
