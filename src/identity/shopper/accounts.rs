//! The personal data that the shop stores about a shopper, and the actions that staff take on an account.

use std::{collections::HashMap, sync::Arc};

use doorbuster_app::admin::models::RiskGroup;
use doorbuster_domain::{
    command::Participant,
    delivery::{Delivery, PostalAddress},
    ids::{OrderId, PersonId, SaleId, ShopperId},
    risk_signal::RiskSignal,
    role::Role,
    time::{MINUTE_SECONDS, Timestamp},
};
use sqlx::{MySqlConnection, QueryBuilder};

use super::{authentication::Shoppers, risk_signals, token::Shopper};
use crate::{
    identity::staff::Operator,
    infra::{
        activity_log,
        batcher::Batcher,
        database::{Database, push_in_list},
        error::{Error, Result},
        job_queue::QueueName,
        runtime::Runtimes,
    },
    inventory::Inventory,
};

const MAX_IDS_PER_QUERY: usize = 1024;

pub struct ShopperAccounts {
    database: Arc<Database>,
    shoppers: Arc<Shoppers>,
    inventory: Arc<Inventory>,
    /// Batched, because every shopper with a new hold opens the address form at about the same time.
    addresses: Batcher<ShopperId, Option<PostalAddress>>,
}

impl ShopperAccounts {
    pub fn new(
        database: Arc<Database>,
        shoppers: Arc<Shoppers>,
        inventory: Arc<Inventory>,
        runtimes: &Runtimes,
    ) -> Self {
        let batch_database = Arc::clone(&database);
        let addresses = Batcher::new(runtimes.main.clone(), move |shopper_ids| {
            load_addresses(Arc::clone(&batch_database), shopper_ids)
        });
        Self { database, shoppers, inventory, addresses }
    }

    pub async fn load_address(&self, shopper: &Shopper) -> Result<Option<PostalAddress>> {
        self.addresses.load(shopper.id).await
    }

    pub async fn save_address(&self, shopper: &Shopper, address: &PostalAddress) -> Result<()> {
        Error::check_fields(address.validate(Delivery::Ship, &[]))?;
        let mut transaction = self.database.begin().await?;
        sqlx::query("UPDATE shoppers SET address = ? WHERE id = ?")
            .bind(serde_json::to_string(address)?)
            .bind(shopper.id)
            .execute(&mut *transaction)
            .await?;
        risk_signals::prune_risk_signals(&mut transaction, shopper.id).await?;
        risk_signals::insert_risk_signals(&mut transaction, shopper.id, &RiskSignal::from_address(address)).await?;
        transaction.commit().await
    }

    pub async fn list_risk_groups(&self, operator: &Operator, sale_id: SaleId) -> Result<Vec<RiskGroup>> {
        operator.require_role(Role::Manager)?;
        risk_signals::list_risk_groups(&self.database, sale_id).await
    }

    /// Removes the shoppers from the sale's waitlist, and cancels their holds.
    pub async fn remove_from_sale(
        &self,
        operator: &Operator,
        sale_id: SaleId,
        shopper_ids: &[ShopperId],
    ) -> Result<()> {
        operator.require_role(Role::Manager)?;
        let mut participants = Vec::new();
        for chunk in shopper_ids.chunks(MAX_IDS_PER_QUERY) {
            let mut query = QueryBuilder::new("SELECT id, person FROM shoppers WHERE id IN ");
            push_in_list(&mut query, chunk.iter().copied());
            let rows = query.build_query_as().fetch_all(self.database.pool()?).await?;
            participants.extend(rows.into_iter().map(|(shopper_id, person_id)| Participant { shopper_id, person_id }));
        }
        self.inventory.remove_participants(sale_id, operator.name.clone(), participants).await
    }

    /// Erases the personal data of the order's shopper, and keeps the amounts. Their `PersonId`, a keyed digest of the
    /// mailbox, also stays, so that erasure does not reset a purchase limit.
    pub async fn erase(&self, operator: &Operator, order_id: OrderId) -> Result<()> {
        operator.require_role(Role::Owner)?;
        let (shopper_id, person_id, email): (ShopperId, PersonId, String) = sqlx::query_as(
            "SELECT shopper_id, orders.person, email FROM orders JOIN shoppers ON shoppers.id = shopper_id \
             WHERE sale_id = ? AND number = ?",
        )
        .bind(order_id.sale_id)
        .bind(order_id.number)
        .fetch_optional(self.database.pool()?)
        .await?
        .ok_or(Error::NotFound)?;
        let participant = Participant { shopper_id, person_id };
        let active_sale_ids: Vec<SaleId> = sqlx::query_scalar(
            "SELECT sale_id FROM entries WHERE person = ? AND state = 'waiting' \
             UNION SELECT sale_id FROM orders WHERE person = ? AND state = 'held'",
        )
        .bind(person_id)
        .bind(person_id)
        .fetch_all(self.database.pool()?)
        .await?;
        for sale_id in active_sale_ids {
            self.inventory.remove_participants(sale_id, operator.name.clone(), vec![participant]).await?;
        }

        let now = self.database.now();
        let mut transaction = self.database.begin().await?;
        delete_personal_data(&mut transaction, participant, &email).await?;
        sqlx::query("INSERT INTO order_events (sale_id, order_number, who, what, created_at) VALUES (?, ?, ?, ?, ?)")
            .bind(order_id.sale_id)
            .bind(order_id.number)
            .bind(&operator.name)
            .bind("Erased the shopper")
            .bind(now)
            .execute(&mut *transaction)
            .await?;
        let description = format!("Erased the shopper of order {order_id}");
        activity_log::record(&mut transaction, &operator.name, &description, now).await?;
        // The extra minute covers a token that is being issued concurrently.
        let issued = Timestamp(0)..=now.add_seconds(MINUTE_SECONDS);
        self.shoppers.commit_with_revocation(transaction, shopper_id, issued).await
    }
}

/// Returns the saved address of each of `shopper_ids`, in order.
async fn load_addresses(database: Arc<Database>, shopper_ids: Vec<ShopperId>) -> Result<Vec<Option<PostalAddress>>> {
    let mut query = QueryBuilder::new("SELECT id, address FROM shoppers WHERE address IS NOT NULL AND id IN ");
    push_in_list(&mut query, shopper_ids.iter().copied());
    let stored: HashMap<ShopperId, String> =
        query.build_query_as().fetch_all(database.pool()?).await?.into_iter().collect();
    shopper_ids.iter().map(|id| Ok(stored.get(id).map(|json| serde_json::from_str(json)).transpose()?)).collect()
}

async fn delete_personal_data(connection: &mut MySqlConnection, participant: Participant, email: &str) -> Result<()> {
    let Participant { shopper_id, person_id } = participant;
    let queries = [
        sqlx::query("UPDATE shoppers SET account = ?, email = '', language = '', address = NULL WHERE id = ?")
            .bind(format!("erased {shopper_id}"))
            .bind(shopper_id),
        sqlx::query(
            "UPDATE deliveries JOIN orders FORCE INDEX (by_person) \
                 ON deliveries.sale_id = orders.sale_id AND order_number = number \
             SET deliveries.address = NULL, deliveries.name = '', deliveries.surname = '', deliveries.tracking = '' \
             WHERE person = ? AND shopper_id = ?",
        )
        .bind(person_id)
        .bind(shopper_id),
        sqlx::query("DELETE FROM reminders WHERE shopper_id = ?").bind(shopper_id),
        sqlx::query("DELETE FROM webhook_deliveries WHERE shopper_id = ?").bind(shopper_id),
        sqlx::query("DELETE FROM sign_in_codes WHERE person = ?").bind(person_id),
        // `SignInEmailJob` is the only job whose payload holds a shopper's address.
        sqlx::query("DELETE FROM outbox WHERE queue = ? AND LOWER(JSON_UNQUOTE(JSON_EXTRACT(task, '$.to'))) = ?")
            .bind(QueueName::Codes.as_str())
            .bind(email.to_lowercase()),
    ];
    for query in queries {
        query.execute(&mut *connection).await?;
    }
    risk_signals::delete_risk_signals(connection, shopper_id).await
}
