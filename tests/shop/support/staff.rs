//! Staff accounts.

use super::*;

/// Redeems an invitation or reset `link` in a new browser, and returns that browser and the response.
pub async fn choose_password(app: &TestApp, link: &str, password: &str) -> (Client, TestResponse) {
    let browser = Client::new(&app.anonymous.base);
    let response = browser
        .submit_form("/admin/setup", &[("token", link.rsplit('=').next().unwrap()), ("password", password)])
        .await;
    (browser, response)
}

/// Returns the authenticator code for `secret` at `offset_seconds` from now.
pub fn generate_totp_code(secret: &str, offset_seconds: u64) -> String {
    let secret = totp_rs::Secret::try_from_base32(secret).unwrap();
    let totp = totp_rs::Builder::new().with_secret(secret).with_account_name("test").build().unwrap();
    totp.generate(jiff::Timestamp::now().as_second() as u64 + offset_seconds).to_string()
}
