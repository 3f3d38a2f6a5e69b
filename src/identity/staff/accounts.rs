//! Staff accounts: the rows of the `staff` table, keyed by lowercase email address.

use sqlx::MySqlConnection;

use super::{operator::Operator, password::hash_new_password, service::commit_with_log_entry};
use crate::{
    identity::email_address::EmailAddress,
    infra::{database::Database, error::Result},
};

pub fn parse_account(email: &str) -> Result<String> {
    Ok(EmailAddress::parse(email)?.to_account())
}

pub async fn has_staff(database: &Database) -> Result<bool> {
    Ok(sqlx::query("SELECT 1 FROM staff LIMIT 1").fetch_optional(database.pool()?).await?.is_some())
}

pub async fn is_staff(database: &Database, account: &str) -> Result<bool> {
    let query = sqlx::query("SELECT 1 FROM staff WHERE email = ?").bind(account);
    Ok(query.fetch_optional(database.pool()?).await?.is_some())
}

/// Creates an owner account. An existing account becomes an owner with `password` and no authenticator, which is how a
/// locked-out owner recovers access.
pub async fn set_owner(database: &Database, email: &str, password: &str) -> Result<()> {
    let account = parse_account(email)?;
    let password_hash = hash_new_password(password).await?;
    let mut transaction = database.begin().await?;
    sqlx::query(
        "INSERT INTO staff (email, password_hash, role) VALUES (?, ?, 'owner') \
         ON DUPLICATE KEY UPDATE password_hash = VALUES(password_hash), role = 'owner', totp_secret = NULL",
    )
    .bind(&account)
    .bind(password_hash)
    .execute(&mut *transaction)
    .await?;
    sqlx::query("DELETE FROM staff_links WHERE email IS NULL").execute(&mut *transaction).await?;
    revoke_sessions_and_links(&mut transaction, &account).await?;
    let description = format!("Made {account} an owner, with a new password");
    commit_with_log_entry(database, transaction, &Operator::console().name, &description).await
}

pub async fn update_password_hash(connection: &mut MySqlConnection, account: &str, password_hash: &str) -> Result<()> {
    let query = sqlx::query("UPDATE staff SET password_hash = ? WHERE email = ?").bind(password_hash).bind(account);
    query.execute(connection).await?;
    Ok(())
}

pub async fn revoke_sessions_and_links(connection: &mut MySqlConnection, account: &str) -> Result<()> {
    for sql in [
        "DELETE FROM staff_sessions WHERE staff_id IN (SELECT id FROM staff WHERE email = ?)",
        "DELETE FROM staff_links WHERE email = ?",
    ] {
        sqlx::query(sql).bind(account).execute(&mut *connection).await?;
    }
    Ok(())
}
