//! A consistent snapshot of one sale's rows, read directly from MySQL.

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, MySqlConnection, Row, mysql::MySqlRow};

use super::history::ReservationRequest;

#[derive(Debug)]
pub struct Order {
    pub id: String,
    pub email: String,
    pub reservation: ReservationRequest,
    pub state: String,
    pub created_ms: i64,
    pub expires_ms: i64,
    pub entry: Option<i64>,
    pub payments: Vec<Payment>,
    /// The delivery address, or null.
    pub address: Value,
}

#[derive(Debug)]
pub struct Payment {
    pub method: String,
    pub state: String,
    pub amount: i64,
}

#[derive(Debug)]
pub struct Entry {
    pub number: i64,
    pub ticket: String,
    pub email: String,
    pub reservation: ReservationRequest,
    pub state: String,
}

pub struct SaleRows {
    pub orders: Vec<Order>,
    pub entries: Vec<Entry>,
    /// Each variant's id, with its available, held and sold quantities.
    pub counters: Vec<(String, [i64; 3])>,
    pub is_drawn: bool,
}

impl SaleRows {
    pub async fn read(database_url: &str, sale: &str) -> Self {
        let mut connection = MySqlConnection::connect(database_url).await.unwrap();
        let mut fetch_rows =
            async |sql: String| sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
        fetch_rows(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT".into(),
        )
        .await;
        let orders = fetch_rows(format!(
            "SELECT orders.*, email, (SELECT deliveries.address FROM deliveries WHERE sale_id = {sale} AND order_number = orders.number) AS address \
             FROM orders JOIN shoppers ON shoppers.id = shopper_id WHERE sale_id = {sale}"
        ))
        .await;
        let entries = fetch_rows(format!(
            "SELECT entries.*, email FROM entries JOIN shoppers ON id = shopper_id WHERE sale_id = {sale}"
        ))
        .await;
        let payments = fetch_rows(format!("SELECT * FROM payments WHERE sale_id = {sale}")).await;
        let variants = fetch_rows(format!("SELECT * FROM variants WHERE sale_id = {sale}")).await;
        let is_drawn = !fetch_rows(format!("SELECT id FROM sales WHERE id = {sale} AND drawn")).await.is_empty();
        connection.close().await.unwrap();

        let payment = |row: &MySqlRow| Payment {
            method: get_text(row, "method"),
            state: get_text(row, "state"),
            amount: row.get("amount"),
        };
        let order = |row: &MySqlRow| Order {
            id: format!("{sale}-{}", get_text(row, "number")),
            email: get_text(row, "email"),
            reservation: read_request(row),
            state: get_text(row, "state"),
            created_ms: row.get("created_at"),
            expires_ms: row.get("expires_at"),
            entry: row.get("entry_number"),
            payments: payments
                .iter()
                .filter(|payment| payment.get::<i64, _>("order_number") == row.get::<i64, _>("number"))
                .map(payment)
                .collect(),
            address: row
                .get_unchecked::<Option<&str>, _>("address")
                .map_or(Value::Null, |json| serde_json::from_str(json).unwrap()),
        };
        let entry = |row: &MySqlRow| Entry {
            number: row.get("number"),
            ticket: format!("{:016x}", row.get::<i64, _>("ticket")),
            email: get_text(row, "email"),
            reservation: read_request(row),
            state: get_text(row, "state"),
        };
        let counters = |row: &MySqlRow| (get_text(row, "id"), ["available", "held", "sold"].map(|name| row.get(name)));
        Self {
            orders: orders.iter().map(order).collect(),
            entries: entries.iter().map(entry).collect(),
            counters: variants.iter().map(counters).collect(),
            is_drawn,
        }
    }

    pub fn sum_quantity(&self, variant: &str, state: &str) -> i64 {
        let matching = self.orders.iter().filter(|order| order.reservation.variant == variant && order.state == state);
        matching.map(|order| order.reservation.quantity).sum()
    }
}

fn get_text(row: &MySqlRow, column: &str) -> String {
    row.get_unchecked(column)
}

fn read_request(row: &MySqlRow) -> ReservationRequest {
    ReservationRequest { variant: get_text(row, "variant_id"), quantity: row.get("quantity") }
}
