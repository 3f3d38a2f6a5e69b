//! Keys for the JSON API. Only their hashes are stored.

use doorbuster_app::admin::models::ApiKey;
use doorbuster_domain::role::Role;

use super::{operator::Operator, service::commit_with_log_entry};
use crate::infra::{
    database::Database,
    error::{Error, Result},
    secret::{generate_token, hash_token},
};

/// Distinguishes a key from a shopper token, which never contains a period.
pub const PREFIX: &str = "key.";
const MAX_NAME_CHARS: usize = 100;

/// Returns the key, which cannot be read again.
pub async fn create_api_key(
    database: &Database,
    operator: &Operator,
    name: &str,
    is_read_only: bool,
) -> Result<String> {
    operator.require_role(Role::Owner)?;
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::invalid("name", format!("Name the key in 1 to {MAX_NAME_CHARS} characters.")));
    }
    let key = format!("{PREFIX}{}", generate_token());
    let mut transaction = database.begin().await?;
    sqlx::query("INSERT INTO api_keys (name, key_hash, role, created_at) VALUES (?, ?, ?, ?)")
        .bind(name)
        .bind(hash_token(&key))
        .bind(if is_read_only { Role::Reader } else { Role::Manager })
        .bind(database.now())
        .execute(&mut *transaction)
        .await?;
    commit_with_log_entry(database, transaction, &operator.name, &format!("Made the API key “{name}”")).await?;
    Ok(key)
}

pub async fn list_api_keys(database: &Database, operator: &Operator) -> Result<Vec<ApiKey>> {
    operator.require_role(Role::Owner)?;
    let rows = sqlx::query_as("SELECT id, name, role, created_at FROM api_keys ORDER BY id")
        .fetch_all(database.pool()?)
        .await?;
    Ok(rows.into_iter().map(|(id, name, role, created_at)| ApiKey { id, name, role, created_at }).collect())
}

pub async fn revoke_api_key(database: &Database, operator: &Operator, id: i64) -> Result<()> {
    let key = list_api_keys(database, operator).await?.into_iter().find(|key| key.id == id).ok_or(Error::NotFound)?;
    let mut transaction = database.begin().await?;
    sqlx::query("DELETE FROM api_keys WHERE id = ?").bind(id).execute(&mut *transaction).await?;
    commit_with_log_entry(database, transaction, &operator.name, &format!("Revoked the API key “{}”", key.name)).await
}

pub async fn authenticate_api_key(database: &Database, key: &str) -> Result<Operator> {
    let (name, role): (String, Role) = sqlx::query_as("SELECT name, role FROM api_keys WHERE key_hash = ?")
        .bind(hash_token(key))
        .fetch_optional(database.pool()?)
        .await?
        .ok_or(Error::Unauthenticated)?;
    Ok(Operator { name: format!("API key “{name}”"), role })
}
