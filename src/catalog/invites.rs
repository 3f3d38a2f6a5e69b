//! A sale's invite list. It stores person ids, so an invitation covers every alias of a mailbox.

use doorbuster_domain::{
    amounts::format_count,
    ids::{PersonId, SaleId},
    role::Role,
};
use sqlx::{MySql, QueryBuilder};

use super::Catalog;
use crate::{
    identity::{Operator, parse_addresses},
    infra::{
        activity_log,
        database::push_in_list,
        error::{Error, Result},
    },
};

const MAX_EMAILS_PER_CALL: usize = 50_000;
/// Keeps a statement under MySQL's limit of 65,535 parameters.
const ROWS_PER_STATEMENT: usize = 8192;

#[derive(Clone, Copy)]
pub enum InviteChange {
    Add,
    Remove,
}

impl Catalog {
    pub async fn count_invites(&self, sale_id: SaleId) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT COUNT(*) FROM invites WHERE sale_id = ?").bind(sale_id);
        Ok(query.fetch_one(self.database.pool()?).await?)
    }

    /// Returns the length of the list afterwards.
    pub async fn update_invites(
        &self,
        operator: &Operator,
        sale_id: SaleId,
        emails: &[String],
        change: InviteChange,
    ) -> Result<i64> {
        operator.require_role(Role::Manager)?;
        self.get_sale(operator, sale_id).await?;
        if !(1..=MAX_EMAILS_PER_CALL).contains(&emails.len()) {
            let message = format!("Give 1 to {} addresses at a time.", format_count(MAX_EMAILS_PER_CALL as i64));
            return Err(Error::invalid("emails", message));
        }
        let mut person_ids: Vec<PersonId> =
            parse_addresses(emails)?.iter().map(|address| self.shoppers.get_person_id(address)).collect();
        // Concurrent calls lock rows in the same order, so they cannot deadlock.
        person_ids.sort_unstable();

        let mut transaction = self.database.begin().await?;
        for chunk in person_ids.chunks(ROWS_PER_STATEMENT) {
            build_statement(sale_id, chunk, change).build().persistent(false).execute(&mut *transaction).await?;
        }
        let verb = match change {
            InviteChange::Add => "Invited",
            InviteChange::Remove => "Uninvited",
        };
        let description = format!("{verb} {} for sale {sale_id}", person_ids.len());
        activity_log::record(&mut transaction, &operator.name, &description, self.database.now()).await?;
        transaction.commit().await?;
        self.count_invites(sale_id).await
    }
}

fn build_statement(sale_id: SaleId, person_ids: &[PersonId], change: InviteChange) -> QueryBuilder<MySql> {
    let mut query = QueryBuilder::default();
    match change {
        InviteChange::Add => {
            query.push("INSERT INTO invites (sale_id, person) ");
            query.push_values(person_ids, |mut row, person_id| {
                row.push_bind(sale_id).push_bind(person_id);
            });
            query.push(" ON DUPLICATE KEY UPDATE person = person");
        }
        InviteChange::Remove => {
            query.push("DELETE FROM invites WHERE sale_id = ").push_bind(sale_id).push(" AND person IN ");
            push_in_list(&mut query, person_ids);
        }
    }
    query
}
