//! The members of the team and their roles.

use doorbuster_app::admin::models::StaffMember;
use doorbuster_domain::role::Role;

use super::{
    accounts::revoke_sessions_and_links,
    operator::Operator,
    service::{Staff, commit_with_log_entry},
};
use crate::infra::error::{Error, Result};

impl Staff {
    pub async fn list_members(&self, operator: &Operator) -> Result<Vec<StaffMember>> {
        operator.require_role(Role::Owner)?;
        let rows = sqlx::query_as("SELECT id, email, role, totp_secret IS NOT NULL FROM staff ORDER BY id")
            .fetch_all(self.database.pool()?)
            .await?;
        let to_member = |(id, email, role, has_authenticator)| StaffMember { id, email, role, has_authenticator };
        Ok(rows.into_iter().map(to_member).collect())
    }

    /// A `new_role` of `None` removes the member. Fails if the change would leave the shop without an owner.
    pub async fn set_role(&self, operator: &Operator, member_id: i64, new_role: Option<Role>) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let mut transaction = self.database.begin().await?;
        let members: Vec<(i64, String, Role)> =
            sqlx::query_as("SELECT id, email, role FROM staff ORDER BY id FOR UPDATE")
                .fetch_all(&mut *transaction)
                .await?;
        let (_, email, old_role) = members.iter().find(|(id, ..)| *id == member_id).ok_or(Error::NotFound)?;
        let will_be_owner = new_role == Some(Role::Owner);
        if !will_be_owner && !members.iter().any(|(id, _, role)| *id != member_id && *role == Role::Owner) {
            return Err(Error::conflict("last_owner", "A shop needs an owner. Make someone else one first."));
        }
        let description = match new_role {
            Some(role) => {
                let update = sqlx::query("UPDATE staff SET role = ? WHERE id = ?").bind(role).bind(member_id);
                update.execute(&mut *transaction).await?;
                format!("Changed the role of {email} to {}", role.as_str())
            }
            None => {
                revoke_sessions_and_links(&mut transaction, email).await?;
                sqlx::query("DELETE FROM staff WHERE id = ?").bind(member_id).execute(&mut *transaction).await?;
                format!("Removed {email} from the team")
            }
        };
        // An owner sees the link of each invitation that they create, and could regain access through it.
        if *old_role == Role::Owner && !will_be_owner {
            sqlx::query("DELETE FROM staff_links WHERE role IS NOT NULL").execute(&mut *transaction).await?;
        }
        commit_with_log_entry(&self.database, transaction, &operator.name, &description).await
    }
}
