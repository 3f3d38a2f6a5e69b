//! Reads a shopper's waitlist entry and orders in one sale.

use std::collections::{HashMap, HashSet};

use doorbuster_app::server_functions::WaitlistPosition;
use doorbuster_domain::{
    command::Participant,
    currency::Currency,
    ids::{PersonId, SaleId, ShopperId},
    order::Order,
    waitlist::{EntryState, WaitlistEntry},
};
use sqlx::{FromRow, MySqlConnection, QueryBuilder};

use super::{query::KeysBySale, waitlist};
use crate::{
    infra::{database::push_in_list, error::Result},
    inventory::rows::{OrderRow, entry_columns, order_columns},
};

pub struct ParticipationKey {
    pub sale_id: SaleId,
    pub currency: Currency,
    pub participant: Participant,
    pub should_check_address: bool,
}

pub struct Participation {
    /// The shopper's latest entry.
    pub entry: Option<WaitlistEntry>,
    /// Set while `entry` is waiting.
    pub position: Option<WaitlistPosition>,
    /// The orders of all of the person's accounts.
    pub orders: Vec<Order>,
    /// `should_check_address` was set, and the shopper has no saved address.
    pub lacks_address: bool,
}

impl Participation {
    /// Returns the order that was offered to `entry`.
    pub fn find_offered_order(&self) -> Option<&Order> {
        let entry_number = self.entry?.number;
        self.orders.iter().find(|order| order.entry_number == Some(entry_number))
    }
}

#[derive(FromRow)]
struct EntryRow {
    sale_id: SaleId,
    #[sqlx(flatten)]
    entry: WaitlistEntry,
}

/// Returns one value for each of `keys`, in the same order.
pub async fn load_participations(
    connection: &mut MySqlConnection,
    keys: &[ParticipationKey],
) -> Result<Vec<Participation>> {
    let people = KeysBySale::new(keys.iter().map(|key| (key.sale_id, key.participant.person_id.0)));
    // Orders are read after entries, so that an entry that is served meanwhile appears as its order.
    let entries = load_latest_entries(connection, &people).await?;
    let waiting = entries.iter().filter(|(_, entry)| entry.state == EntryState::Waiting);
    let waiting = waiting.map(|((sale_id, _), entry)| (*sale_id, *entry)).collect();
    let positions = waitlist::load_positions(connection, waiting).await?;
    let orders = load_orders(connection, &people, keys.iter().map(|key| (key.sale_id, key.currency)).collect()).await?;
    let checked_ids =
        keys.iter().filter(|key| key.should_check_address).map(|key| key.participant.shopper_id).collect();
    let ids_with_address = filter_shoppers_with_address(connection, checked_ids).await?;

    let build_participation = |key: &ParticipationKey| {
        let Participant { shopper_id, person_id } = key.participant;
        let entry = entries.get(&(key.sale_id, shopper_id)).copied();
        let mut participation = Participation {
            entry,
            position: entry.and_then(|entry| positions.get(&(key.sale_id, entry.number))).cloned(),
            orders: orders.get(&(key.sale_id, person_id)).cloned().unwrap_or_default(),
            lacks_address: key.should_check_address && !ids_with_address.contains(&shopper_id),
        };
        if participation.find_offered_order().is_some() {
            participation.position = None;
        }
        participation
    };
    Ok(keys.iter().map(build_participation).collect())
}

async fn load_latest_entries(
    connection: &mut MySqlConnection,
    people: &KeysBySale,
) -> Result<HashMap<(SaleId, ShopperId), WaitlistEntry>> {
    let mut query = QueryBuilder::new(concat!(
        "SELECT sale_id, ",
        entry_columns!(),
        " FROM entries FORCE INDEX (by_person) WHERE "
    ));
    people.push_condition(&mut query, "entries", "person");
    let mut rows: Vec<EntryRow> = people.fetch_rows(connection, query).await?;
    // A later entry replaces an earlier one in the map.
    rows.sort_unstable_by_key(|row| row.entry.number);
    Ok(rows.into_iter().map(|row| ((row.sale_id, row.entry.shopper_id), row.entry)).collect())
}

async fn load_orders(
    connection: &mut MySqlConnection,
    people: &KeysBySale,
    currencies: HashMap<SaleId, Currency>,
) -> Result<HashMap<(SaleId, PersonId), Vec<Order>>> {
    let mut query =
        QueryBuilder::new(concat!("SELECT ", order_columns!(), " FROM orders FORCE INDEX (by_person) WHERE "));
    people.push_condition(&mut query, "orders", "person");
    let mut orders: HashMap<(SaleId, PersonId), Vec<Order>> = HashMap::new();
    for row in people.fetch_rows::<OrderRow>(connection, query).await? {
        let currency = currencies[&row.sale_id];
        let order = row.into_order(currency);
        orders.entry((order.id.sale_id, order.person_id)).or_default().push(order);
    }
    Ok(orders)
}

async fn filter_shoppers_with_address(
    connection: &mut MySqlConnection,
    shopper_ids: Vec<ShopperId>,
) -> Result<HashSet<ShopperId>> {
    if shopper_ids.is_empty() {
        return Ok(HashSet::new());
    }
    let mut query =
        QueryBuilder::new("SELECT id FROM shoppers FORCE INDEX (PRIMARY) WHERE address IS NOT NULL AND id IN ");
    push_in_list(&mut query, shopper_ids);
    Ok(query.build_query_scalar().fetch_all(connection).await?.into_iter().collect())
}
