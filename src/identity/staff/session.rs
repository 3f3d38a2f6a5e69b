//! Staff sessions: signing in and out, and changing one's password.

use std::net::IpAddr;

use doorbuster_domain::time::DAY_SECONDS;

use super::{
    accounts::{parse_account, revoke_sessions_and_links, update_password_hash},
    operator::Operator,
    password::{hash_new_password, verify_password},
    service::{Staff, commit_with_log_entry},
};
use crate::infra::{
    error::{Error, Result},
    secret::{generate_token, hash_token},
};

pub const SESSION_LIFETIME_SECONDS: i64 = 7 * DAY_SECONDS;

impl Staff {
    /// Returns the session token. `totp_code` is checked only if the account has an authenticator.
    pub async fn sign_in(&self, network: IpAddr, email: &str, password: &str, totp_code: &str) -> Result<String> {
        self.check_network_rate_limit(network)?;
        let account = parse_account(email).unwrap_or_default();
        if !self.is_password_correct(&account, password).await? {
            return Err(Error::invalid("password", "That address and password do not match."));
        }
        if let Some(secret) = self.load_totp_secret(&account).await? {
            self.consume_totp_code(&account, &secret, totp_code).await?;
        }
        self.create_session(&account).await
    }

    pub async fn authenticate_session(&self, session_token: &str) -> Result<Operator> {
        let (name, role) = sqlx::query_as(
            "SELECT email, role FROM staff_sessions JOIN staff ON id = staff_id WHERE token_hash = ? AND expires_at > ?",
        )
        .bind(hash_token(session_token))
        .bind(self.database.now())
        .fetch_optional(self.database.pool()?)
        .await?
        .ok_or(Error::Unauthenticated)?;
        Ok(Operator { name, role })
    }

    pub async fn sign_out(&self, session_token: &str) -> Result<()> {
        sqlx::query("DELETE FROM staff_sessions WHERE token_hash = ?")
            .bind(hash_token(session_token))
            .execute(self.database.pool()?)
            .await?;
        Ok(())
    }

    /// Revokes all of the operator's sessions, and returns the token of a new one.
    pub async fn change_password(
        &self,
        operator: &Operator,
        current_password: &str,
        new_password: &str,
    ) -> Result<String> {
        let account = &operator.name;
        self.check_account_rate_limit(account)?;
        if !self.is_password_correct(account, current_password).await? {
            return Err(Error::invalid("current", "That is not your password."));
        }
        let password_hash = hash_new_password(new_password).await?;
        let mut transaction = self.database.begin().await?;
        update_password_hash(&mut transaction, account, &password_hash).await?;
        revoke_sessions_and_links(&mut transaction, account).await?;
        commit_with_log_entry(&self.database, transaction, account, "Changed their password").await?;
        self.create_session(account).await
    }

    async fn is_password_correct(&self, account: &str, password: &str) -> Result<bool> {
        let stored_hash = sqlx::query_scalar("SELECT password_hash FROM staff WHERE email = ?")
            .bind(account)
            .fetch_optional(self.database.pool()?)
            .await?;
        verify_password(password, stored_hash).await
    }

    pub(super) async fn create_session(&self, account: &str) -> Result<String> {
        let token = generate_token();
        sqlx::query(
            "INSERT INTO staff_sessions (token_hash, staff_id, expires_at) SELECT ?, id, ? FROM staff WHERE email = ?",
        )
        .bind(hash_token(&token))
        .bind(self.database.now().add_seconds(SESSION_LIFETIME_SECONDS))
        .bind(account)
        .execute(self.database.pool()?)
        .await?;
        Ok(token)
    }
}
