//! One-time links that set a password: for the first owner, for an invitation, and for a password reset.

use std::net::IpAddr;

use doorbuster_app::email::Email;
use doorbuster_domain::{
    role::Role,
    time::{DAY_SECONDS, HOUR_SECONDS, Timestamp},
};

use super::{
    accounts::{has_staff, is_staff, parse_account, revoke_sessions_and_links, update_password_hash},
    operator::Operator,
    password::hash_new_password,
    service::{Staff, commit_with_log_entry},
};
use crate::{
    identity::sign_in_email::SignInEmailJob,
    infra::{
        error::{Error, Result},
        job_queue::NewJob,
        secret::{generate_token, hash_token},
    },
};

const MAX_UNEXPIRED_RESETS: i64 = 3;

enum LinkPurpose {
    FirstOwner,
    Invitation { account: String, role: Role },
    PasswordReset { account: String },
}

impl LinkPurpose {
    fn account(&self) -> Option<&str> {
        match self {
            Self::FirstOwner => None,
            Self::Invitation { account, .. } | Self::PasswordReset { account } => Some(account),
        }
    }

    fn lifetime_seconds(&self) -> i64 {
        match self {
            Self::FirstOwner => DAY_SECONDS,
            Self::Invitation { .. } => 7 * DAY_SECONDS,
            Self::PasswordReset { .. } => HOUR_SECONDS,
        }
    }
}

impl Staff {
    /// Returns the link's URL, or `None` if the shop has staff.
    pub async fn create_first_owner_link(&self) -> Result<Option<String>> {
        if has_staff(&self.database).await? {
            return Ok(None);
        }
        self.create_link(&LinkPurpose::FirstOwner).await.map(|(url, _)| Some(url))
    }

    /// Replaces any earlier invitation of `email`, and returns the link's URL.
    pub async fn invite(&self, operator: &Operator, email: &str, role: Role) -> Result<String> {
        operator.require_role(Role::Owner)?;
        let account = parse_account(email)?;
        if is_staff(&self.database, &account).await? {
            return Err(Error::invalid("email", "They are on the team already."));
        }
        let mut transaction = self.database.begin().await?;
        revoke_sessions_and_links(&mut transaction, &account).await?;
        let description = format!("Invited {account} as {}", role.as_str());
        commit_with_log_entry(&self.database, transaction, &operator.name, &description).await?;
        let invitation = Email::new(
            format!("Join the team of {}", self.settings.site().profile.name),
            format!("{} has invited you. This link works once, for a week.", operator.name),
        );
        self.create_and_send_link(LinkPurpose::Invitation { account, role }, invitation).await
    }

    /// Returns the email addresses that have an unexpired invitation.
    pub async fn list_invitations(&self, operator: &Operator) -> Result<Vec<String>> {
        operator.require_role(Role::Owner)?;
        Ok(sqlx::query_scalar("SELECT email FROM staff_links WHERE role IS NOT NULL AND expires_at > ?")
            .bind(self.database.now())
            .fetch_all(self.database.pool()?)
            .await?)
    }

    pub async fn withdraw_invitation(&self, operator: &Operator, email: &str) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let account = parse_account(email)?;
        let mut transaction = self.database.begin().await?;
        sqlx::query("DELETE FROM staff_links WHERE email = ? AND role IS NOT NULL")
            .bind(&account)
            .execute(&mut *transaction)
            .await?;
        let description = format!("Withdrew the invitation of {account}");
        commit_with_log_entry(&self.database, transaction, &operator.name, &description).await
    }

    /// The result does not reveal whether `email` is a staff account.
    pub async fn request_password_reset(&self, network: IpAddr, email: &str) -> Result<()> {
        self.check_network_rate_limit(network)?;
        let account = parse_account(email)?;
        if !self.has_mailer {
            return Err(Error::invalid(
                "email",
                "This shop cannot send mail. Ask an owner for a new invitation, or run “doorbuster owner create”.",
            ));
        }
        let link_count: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM staff_links WHERE email = ? AND expires_at > ?")
            .bind(&account)
            .bind(self.database.now())
            .fetch_one(self.database.pool()?)
            .await?;
        if link_count < MAX_UNEXPIRED_RESETS && is_staff(&self.database, &account).await? {
            let reset_email = Email::new(
                "Reset your password",
                "This link works once, for an hour. If you did not ask for it, you can ignore this mail.",
            );
            self.create_and_send_link(LinkPurpose::PasswordReset { account }, reset_email).await?;
        }
        Ok(())
    }

    /// Returns `None` for the first owner's link, which has no account yet.
    pub async fn find_link_account(&self, token: &str) -> Result<Option<String>> {
        Ok(self.find_link(token).await?.account().map(str::to_owned))
    }

    /// Sets the password. `email` is used only by the first owner's link. Returns a session token, unless the account has
    /// an authenticator: access to a mailbox must not bypass the second factor.
    pub async fn redeem_link(&self, token: &str, email: &str, password: &str) -> Result<Option<String>> {
        let purpose = self.find_link(token).await?;
        let account = parse_account(purpose.account().unwrap_or(email))?;
        let password_hash = hash_new_password(password).await?;

        // The link may have been revoked during hashing. Each process prints a first owner's link, and all are deleted.
        let mut transaction = self.database.begin().await?;
        let token_hashes: Vec<Vec<u8>> =
            sqlx::query_scalar("SELECT token_hash FROM staff_links WHERE email <=> ? FOR UPDATE")
                .bind(purpose.account())
                .fetch_all(&mut *transaction)
                .await?;
        if !token_hashes.contains(&hash_token(token)) {
            return Err(build_invalid_link_error());
        }
        sqlx::query("DELETE FROM staff_links WHERE email <=> ?")
            .bind(purpose.account())
            .execute(&mut *transaction)
            .await?;
        let new_member_role = match purpose {
            LinkPurpose::FirstOwner => Some(Role::Owner),
            LinkPurpose::Invitation { role, .. } => Some(role),
            LinkPurpose::PasswordReset { .. } => None,
        };
        let description = if let Some(role) = new_member_role {
            sqlx::query("INSERT INTO staff (email, password_hash, role) VALUES (?, ?, ?)")
                .bind(&account)
                .bind(&password_hash)
                .bind(role)
                .execute(&mut *transaction)
                .await?;
            "Joined the team"
        } else {
            update_password_hash(&mut transaction, &account, &password_hash).await?;
            "Reset their password"
        };
        revoke_sessions_and_links(&mut transaction, &account).await?;
        commit_with_log_entry(&self.database, transaction, &account, description).await?;
        if self.load_totp_secret(&account).await?.is_some() {
            return Ok(None);
        }
        self.create_session(&account).await.map(Some)
    }

    /// Returns the link's URL and its expiry time.
    async fn create_link(&self, purpose: &LinkPurpose) -> Result<(String, Timestamp)> {
        let token = generate_token();
        let expires_at = self.database.now().add_seconds(purpose.lifetime_seconds());
        sqlx::query("INSERT INTO staff_links (token_hash, email, role, expires_at) VALUES (?, ?, ?, ?)")
            .bind(hash_token(&token))
            .bind(purpose.account())
            .bind(if let LinkPurpose::Invitation { role, .. } = purpose { Some(*role) } else { None })
            .bind(expires_at)
            .execute(self.database.pool()?)
            .await?;
        Ok((self.settings.site().url(&format!("/admin/setup?token={token}")), expires_at))
    }

    /// Returns the link's URL. It is also sent in `email`, if the shop has a mailer.
    async fn create_and_send_link(&self, purpose: LinkPurpose, email: Email) -> Result<String> {
        let (url, expires_at) = self.create_link(&purpose).await?;
        if let Some(account) = purpose.account().filter(|_| self.has_mailer) {
            let email = email.with_link("Choose your password", url.clone());
            let job = SignInEmailJob { to: account.to_owned(), email, expires_at };
            self.job_queue.enqueue(&[NewJob::new(&job, self.database.now())?]).await?;
        }
        Ok(url)
    }

    async fn find_link(&self, token: &str) -> Result<LinkPurpose> {
        let link: Option<(Option<String>, Option<Role>)> =
            sqlx::query_as("SELECT email, role FROM staff_links WHERE token_hash = ? AND expires_at > ?")
                .bind(hash_token(token))
                .bind(self.database.now())
                .fetch_optional(self.database.pool()?)
                .await?;
        Ok(match link.ok_or_else(build_invalid_link_error)? {
            (None, _) => LinkPurpose::FirstOwner,
            (Some(account), None) => LinkPurpose::PasswordReset { account },
            (Some(account), Some(role)) => LinkPurpose::Invitation { account, role },
        })
    }
}

fn build_invalid_link_error() -> Error {
    Error::conflict("link_spent", "This link has been used or has expired. Sign in, or ask for a new one.")
}
