//! The second factor: time-based one-time passwords from an authenticator app.

use doorbuster_app::admin::models::AuthenticatorEnrollment;
use qrcode::{QrCode, render::svg};
use totp_rs::{Builder, Secret, Totp};

use super::{
    operator::Operator,
    service::{Staff, commit_with_log_entry},
};
use crate::infra::error::{Error, Result};

const SECRET_BYTES: usize = 20;
const SECRET_BASE32_CHARS: usize = SECRET_BYTES * 8 / 5;

impl Staff {
    /// Returns `None` if the operator has an authenticator. It reuses `offered_secret`, the secret that the page showed
    /// last, if that is well formed.
    pub async fn start_totp_enrollment(
        &self,
        operator: &Operator,
        offered_secret: &str,
    ) -> Result<Option<AuthenticatorEnrollment>> {
        if self.load_totp_secret(&operator.name).await?.is_some() {
            return Ok(None);
        }
        let new_secret = Secret::from(rand::random::<[u8; SECRET_BYTES]>().to_vec()).to_base32();
        let (secret, url) = [offered_secret, &new_secret]
            .into_iter()
            .find_map(|secret| Some((secret.to_owned(), self.build_totp(&operator.name, secret)?.to_url().ok()?)))
            .ok_or(Error::Internal)?;
        let qr_code_svg = QrCode::new(url).map_err(Error::internal)?.render::<svg::Color>().build();
        Ok(Some(AuthenticatorEnrollment { secret, qr_code_svg }))
    }

    /// Enables the authenticator with `offered_secret`, or disables it if it is enabled. Both require a valid `code`.
    pub async fn toggle_totp(&self, operator: &Operator, offered_secret: &str, code: &str) -> Result<()> {
        let current_secret = self.load_totp_secret(&operator.name).await?;
        self.consume_totp_code(&operator.name, current_secret.as_deref().unwrap_or(offered_secret), code).await?;
        let (new_secret, description) = match current_secret {
            Some(_) => (None, "Turned their authenticator off"),
            None => (Some(offered_secret), "Turned their authenticator on"),
        };
        let mut transaction = self.database.begin().await?;
        sqlx::query("UPDATE staff SET totp_secret = ? WHERE email = ?")
            .bind(new_secret)
            .bind(&operator.name)
            .execute(&mut *transaction)
            .await?;
        commit_with_log_entry(&self.database, transaction, &operator.name, description).await
    }

    pub(super) async fn load_totp_secret(&self, account: &str) -> Result<Option<String>> {
        let secret: Option<Option<String>> = sqlx::query_scalar("SELECT totp_secret FROM staff WHERE email = ?")
            .bind(account)
            .fetch_optional(self.database.pool()?)
            .await?;
        Ok(secret.flatten())
    }

    /// Fails unless `code` is valid and its time step is later than that of the last accepted code.
    pub(super) async fn consume_totp_code(&self, account: &str, secret: &str, code: &str) -> Result<()> {
        self.check_account_rate_limit(account)?;
        let now_seconds = self.database.now().0 as u64 / 1000;
        let step = self.build_totp(account, secret).and_then(|totp| totp.check(&code.replace(' ', ""), now_seconds));
        // An invalid code has step 0, which matches no row.
        let step = step.unwrap_or_default() as i64;
        let update = sqlx::query("UPDATE staff SET totp_step = ? WHERE email = ? AND totp_step < ?")
            .bind(step)
            .bind(account)
            .bind(step);
        match update.execute(self.database.pool()?).await?.rows_affected() {
            0 => Err(Error::invalid("code", "Enter the code that your authenticator shows now. Each works once.")),
            _ => Ok(()),
        }
    }

    fn build_totp(&self, account: &str, secret: &str) -> Option<Totp> {
        let secret = Secret::try_from_base32(secret).ok().filter(|_| secret.len() == SECRET_BASE32_CHARS)?;
        // A colon separates the issuer from the account in an `otpauth` URL.
        let [issuer, account] = [&self.settings.site().profile.name, account].map(|name| name.replace(':', " "));
        Builder::new().with_secret(secret).with_issuer(Some(issuer)).with_account_name(account).build().ok()
    }
}
