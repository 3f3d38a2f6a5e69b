//! Signing in with a code sent by email.
//!
//! A code has eight digits and five attempts, and works only in the browser that requested it. The same email has a link
//! that works in any browser, so a third party who exhausts a mailbox's quota of codes cannot lock its owner out.

use std::{net::IpAddr, sync::Arc};

use doorbuster_app::{email::Email, i18n::Language, presentation::format_duration};
use doorbuster_domain::{
    risk_signal::RiskSignal,
    role::Role,
    time::{DAY_SECONDS, MINUTE_SECONDS, Timestamp},
    translatable,
};

use super::{authentication::Shoppers, rate_limit::SignInRateLimiter, risk_signals::insert_risk_signals};
use crate::{
    identity::{email_address::EmailAddress, sign_in_email::SignInEmailJob, staff::Operator},
    infra::{
        database::Database,
        error::{Error, Result},
        job_queue::{JobQueue, NewJob},
        secret::{generate_token, hash_token},
        shop_settings::ShopSettings,
    },
};

const CODE_LIFETIME_SECONDS: i64 = 10 * MINUTE_SECONDS;
const MAX_ATTEMPTS: i64 = 5;
const MAX_UNEXPIRED_CODES: usize = 5;
const MAX_CODES_PER_DAY: usize = 20;

/// The browser that is signing in.
#[derive(Clone, Copy)]
pub struct SignInOrigin {
    pub network: IpAddr,
    pub language: Language,
}

pub struct ShopperSignIn {
    database: Arc<Database>,
    settings: Arc<ShopSettings>,
    job_queue: Arc<JobQueue>,
    shoppers: Arc<Shoppers>,
    has_mailer: bool,
    rate_limiter: SignInRateLimiter,
}

struct IssuedCode {
    challenge: String,
    code: String,
    link: String,
}

impl ShopperSignIn {
    pub async fn new(
        database: Arc<Database>,
        settings: Arc<ShopSettings>,
        job_queue: Arc<JobQueue>,
        shoppers: Arc<Shoppers>,
        has_mailer: bool,
    ) -> Result<Self> {
        let rate_limiter = SignInRateLimiter::new(&database).await?;
        Ok(Self { database, settings, job_queue, shoppers, has_mailer, rate_limiter })
    }

    /// Returns a sign-in link, for a merchant's site that has authenticated the shopper itself. No email is sent.
    pub async fn create_link(&self, operator: &Operator, email: &str, next_path: &str) -> Result<String> {
        operator.require_role(Role::Manager)?;
        Ok(self.issue_code(&self.parse_unblocked_address(email)?, next_path).await?.link)
    }

    /// Returns the code's challenge, or `None` if a proof of work is required. The link redirects to `next_path`.
    pub async fn send_code(
        &self,
        origin: SignInOrigin,
        email: &str,
        proof: &str,
        next_path: &str,
    ) -> Result<Option<String>> {
        let address = self.parse_unblocked_address(email)?;
        if !self.has_mailer {
            let message = translatable!(
                "This shop cannot send mail yet, so there is no way to get a code. Please tell its staff."
            );
            return Err(Error::invalid("email", message));
        }
        let _permit = self.rate_limiter.acquire_permit(origin.network).await?;
        if !self.rate_limiter.allow_code(&self.database, origin.network, proof).await? {
            return Ok(None);
        }
        // The code is inserted before the count, so that concurrent requests see each other.
        let now = self.database.now();
        let IssuedCode { challenge, code, link } = self.issue_code(&address, next_path).await?;
        if self.exceeds_mailbox_quota(&address, now).await? {
            self.delete_code(&hash_token(&challenge)).await?;
            let message = translatable!(
                "We have sent this mailbox several codes already. Open the link in the newest mail, or try again in ten minutes."
            );
            return Err(Error::invalid("email", message));
        }
        let site = self.settings.site();
        let job = SignInEmailJob {
            to: address.as_str().to_owned(),
            email: origin.language.with_locale(|| {
                Email::sign_in_code(&site.profile.name, &code, &format_duration(CODE_LIFETIME_SECONDS), link)
            }),
            expires_at: now.add_seconds(CODE_LIFETIME_SECONDS),
        };
        self.job_queue.enqueue(&[NewJob::new(&job, now)?]).await?;
        Ok(Some(challenge))
    }

    /// Returns a proof-of-work puzzle, whose solution `send_code` accepts as `proof`.
    pub fn create_puzzle(&self) -> Result<String> {
        self.rate_limiter.create_puzzle()
    }

    /// Returns the shopper's token.
    pub async fn redeem_code(&self, origin: SignInOrigin, challenge: &str, input: &str) -> Result<String> {
        let _permit = self.rate_limiter.acquire_permit(origin.network).await?;
        let code: String = input.chars().filter(char::is_ascii_digit).collect();
        let challenge_hash = hash_token(challenge);
        let attempt = sqlx::query(
            "UPDATE sign_in_codes SET tries_left = tries_left - 1 \
             WHERE challenge_hash = ? AND tries_left > 0 AND created_at > ?",
        )
        .bind(&challenge_hash)
        .bind(self.database.now().add_seconds(-CODE_LIFETIME_SECONDS))
        .execute(self.database.pool()?)
        .await?;
        if attempt.rows_affected() == 0 {
            return Err(build_expired_code_error());
        }
        let email: Option<String> =
            sqlx::query_scalar("SELECT email FROM sign_in_codes WHERE challenge_hash = ? AND code_hash = ?")
                .bind(&challenge_hash)
                .bind(hash_code(challenge, &code))
                .fetch_optional(self.database.pool()?)
                .await?;
        let message = translatable!("That is not the code that we sent. Check the newest mail, and try again.");
        self.complete_sign_in(origin, &challenge_hash, &email.ok_or_else(|| Error::invalid("code", message))?).await
    }

    /// Returns the email address that the link with `link_token` signs in.
    pub async fn find_link_email(&self, link_token: &str) -> Result<String> {
        self.find_link(link_token).await.map(|(_, email)| email)
    }

    /// Returns the shopper's token.
    pub async fn redeem_link(&self, origin: SignInOrigin, link_token: &str) -> Result<String> {
        let (challenge_hash, email) = self.find_link(link_token).await?;
        self.complete_sign_in(origin, &challenge_hash, &email).await
    }

    pub fn evict_idle(&self) {
        self.rate_limiter.evict_idle();
    }

    /// Deletes the codes and proofs of work that no longer count against a quota.
    pub async fn delete_expired(&self) -> Result<()> {
        let cutoff = self.database.now().add_seconds(-DAY_SECONDS);
        for sql in ["DELETE FROM sign_in_codes WHERE created_at < ?", "DELETE FROM spent_proofs WHERE created_at < ?"] {
            sqlx::query(sql).bind(cutoff).execute(self.database.pool()?).await?;
        }
        Ok(())
    }

    fn parse_unblocked_address(&self, email: &str) -> Result<EmailAddress> {
        let address = EmailAddress::parse(email)?;
        if self.shoppers.is_blocked(&address) {
            return Err(Error::invalid("email", Error::Blocked.to_string()));
        }
        Ok(address)
    }

    async fn issue_code(&self, address: &EmailAddress, next_path: &str) -> Result<IssuedCode> {
        let (challenge, link_token) = (generate_token(), generate_token());
        let code = format!("{:08}", rand::random_range(0..100_000_000));
        sqlx::query(
            "INSERT INTO sign_in_codes (challenge_hash, code_hash, link_hash, email, person, tries_left, created_at) \
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(hash_token(&challenge))
        .bind(hash_code(&challenge, &code))
        .bind(hash_token(&link_token))
        .bind(address.as_str())
        .bind(self.shoppers.get_person_id(address))
        .bind(MAX_ATTEMPTS)
        .bind(self.database.now())
        .execute(self.database.pool()?)
        .await?;
        let link = self.settings.site().url(&format!("/sign-in/link?token={link_token}&next={next_path}"));
        Ok(IssuedCode { challenge, code, link })
    }

    /// Above its quota, a mailbox still gets one unexpired code for its canonical address and for each of its accounts.
    async fn exceeds_mailbox_quota(&self, address: &EmailAddress, now: Timestamp) -> Result<bool> {
        let codes_today: Vec<(String, Timestamp)> =
            sqlx::query_as("SELECT email, created_at FROM sign_in_codes WHERE person = ? AND created_at > ?")
                .bind(self.shoppers.get_person_id(address))
                .bind(now.add_seconds(-DAY_SECONDS))
                .fetch_all(self.database.pool()?)
                .await?;
        let unexpired_recipients: Vec<String> = codes_today
            .iter()
            .filter(|(_, created_at)| now < created_at.add_seconds(CODE_LIFETIME_SECONDS))
            .map(|(email, _)| email.to_lowercase())
            .collect();
        if unexpired_recipients.len() <= MAX_UNEXPIRED_CODES && codes_today.len() <= MAX_CODES_PER_DAY {
            return Ok(false);
        }
        let recipient = address.as_str().to_lowercase();
        if unexpired_recipients.iter().filter(|email| **email == recipient).count() > 1 {
            return Ok(true);
        }
        let find_account = sqlx::query("SELECT 1 FROM shoppers WHERE account = ?").bind(address.to_account());
        Ok(address.is_alias() && find_account.fetch_optional(self.database.pool()?).await?.is_none())
    }

    /// Returns the challenge hash and the email address of an unexpired link.
    async fn find_link(&self, link_token: &str) -> Result<(Vec<u8>, String)> {
        sqlx::query_as("SELECT challenge_hash, email FROM sign_in_codes WHERE link_hash = ? AND created_at > ?")
            .bind(hash_token(link_token))
            .bind(self.database.now().add_seconds(-CODE_LIFETIME_SECONDS))
            .fetch_optional(self.database.pool()?)
            .await?
            .ok_or_else(build_expired_code_error)
    }

    async fn complete_sign_in(&self, origin: SignInOrigin, challenge_hash: &[u8], email: &str) -> Result<String> {
        if !self.delete_code(challenge_hash).await? {
            return Err(build_expired_code_error());
        }
        let address = self.parse_unblocked_address(email)?;
        let shopper = self.shoppers.find_or_create_accounts(&[address]).await?.pop().ok_or(Error::Busy)?;
        let mut transaction = self.database.begin().await?;
        sqlx::query("UPDATE shoppers SET language = ? WHERE id = ?")
            .bind(origin.language.tag())
            .bind(shopper.id)
            .execute(&mut *transaction)
            .await?;
        insert_risk_signals(&mut transaction, shopper.id, &[RiskSignal::from_network(origin.network)]).await?;
        transaction.commit().await?;
        Ok(self.shoppers.create_token(&shopper))
    }

    /// Returns true to the one caller that deletes the code.
    async fn delete_code(&self, challenge_hash: &[u8]) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM sign_in_codes WHERE challenge_hash = ?").bind(challenge_hash);
        Ok(delete.execute(self.database.pool()?).await?.rows_affected() == 1)
    }
}

fn build_expired_code_error() -> Error {
    Error::invalid("code", translatable!("This code has expired or was tried too often. Ask for a new one."))
}

fn hash_code(challenge: &str, code: &str) -> Vec<u8> {
    hash_token(&format!("{challenge} {code}"))
}
