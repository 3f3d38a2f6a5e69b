//! Historical sales and orders, inserted by SQL because creating them through the API would take too long.
//! The audit verifies them like any other data.

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use crate::{environment::build_sequence_sql, shop::ShopInstance};

const DAY_MS: i64 = 86_400_000;

/// Values that exist in the seeded database, for use in paths and searches.
pub struct SeedData {
    /// The newest sale, which has a fifth of the orders and is still open.
    pub large_sale_id: usize,
    /// The first paid order of the large sale.
    pub order_id: String,
    pub given_name: &'static str,
    pub surname: &'static str,
    pub payment_reference: String,
}

/// Builds an SQL expression that hashes `expression` to a non-negative 60-bit integer.
pub fn build_hash_sql(expression: &str) -> String {
    format!("CAST(CONV(LEFT(SHA2({expression}, 256), 15), 16, 10) AS SIGNED)")
}

/// Half of the orders are paid, with a payment and an address. Every shopper has a network risk signal, and one in
/// fifty shares it with another shopper.
pub async fn seed_database(shop: &mut ShopInstance<'_>, sale_count: usize, order_count: usize) -> Result<SeedData> {
    let (sale_count, shopper_count) = (sale_count.max(2), shop.query_count("SELECT COUNT(*) FROM shoppers").await?);
    let large_sale_orders = order_count / 5;
    let (small_sale_orders, orders_per_small_sale) =
        (order_count - large_sale_orders, (order_count - large_sale_orders).div_ceil(sale_count - 1));
    ensure!(
        large_sale_orders.max(orders_per_small_sale) <= shopper_count,
        "{shopper_count} shoppers are too few for one order per shopper and sale"
    );
    let create_sale = |number| shop.create_sale(0, json!({ "name": format!("Drop {number}"), "delivery": "ship" }));
    stream::iter(1..=sale_count).map(create_sale).buffer_unordered(4).try_collect::<Vec<_>>().await?;
    ensure!(
        shop.query_count("SELECT MAX(id) FROM sales").await? == sale_count,
        "the sale ids are not 1 to {sale_count}"
    );

    let (now, sequence, digest) =
        (Timestamp::now().as_millisecond(), build_sequence_sql(order_count), build_hash_sql("label"));
    let start_time = format!("{now} - ({sale_count} - sales.id + 1) * {DAY_MS}");
    shop.execute_sql(&format!(
        "SET SESSION sql_log_bin = 0;
         UPDATE sales SET start_time = {start_time}, end_time = IF(id = {sale_count}, end_time, {start_time} + 3600000);

         INSERT INTO orders (sale_id, number, variant_id, shopper_id, person, quantity, unit_price, state, created_at, expires_at)
         SELECT STRAIGHT_JOIN sales.id, number, variants.id, shoppers.id, person, 1, price,
             IF(number % 2 = 1, IF(sales.id = {sale_count}, 'paid', 'shipped'), IF(number % 20 = 0, 'cancelled', 'expired')),
             start_time + number, start_time + number + 600000
         FROM (SELECT n % {shopper_count} + 1 AS planned_shopper_id, IF(n > {small_sale_orders}, {sale_count}, (n - 1) DIV {orders_per_small_sale} + 1) AS sale,
                   IF(n > {small_sale_orders}, n - {small_sale_orders}, (n - 1) % {orders_per_small_sale} + 1) AS number FROM {sequence}) AS planned
         JOIN sales ON sales.id = sale JOIN variants ON variants.sale_id = sale JOIN shoppers ON shoppers.id = planned_shopper_id;

         INSERT INTO payments (sale_id, order_number, number, method, state, amount, reference, created_at)
         SELECT sale_id, number, 1, 'pay_later', 'paid', unit_price, CONCAT('R', sale_id, 'X', number), created_at
         FROM orders FORCE INDEX (PRIMARY) WHERE number % 2 = 1;

         INSERT INTO deliveries (sale_id, order_number, address, name, surname, tracking)
         SELECT sale_id, number, JSON_OBJECT('name', CONCAT(given, ' ', family), 'street', CONCAT(shopper_id, ' Harbour Road'),
                 'postcode', '20457', 'city', 'Hamburg', 'country', 'DE'),
             CONCAT(given, ' ', family), family, IF(state = 'shipped', CONCAT('PARCEL', sale_id, 'X', number), '')
         FROM (SELECT sale_id, number, shopper_id, state, CONCAT('Berg', shopper_id % 5003) AS family,
                   ELT(shopper_id % 7 + 1, 'Ada', 'Bo', 'Cleo', 'Dev', 'Eli', 'Femi', 'Gus') AS given
               FROM orders FORCE INDEX (PRIMARY) WHERE number % 2 = 1) AS paid;

         INSERT INTO traits (shopper_id, digest, label)
         SELECT id, {digest}, label FROM (SELECT id, CONCAT('Network ', id - (id % 100 = 0)) AS label FROM shoppers) AS networks;

         INSERT INTO tallies (sale_id, name, variant_id, total)
         SELECT sale_id, 'received', 0, SUM(amount) FROM payments GROUP BY sale_id
         UNION ALL SELECT sale_id, 'paid', 0, COUNT(*) FROM payments GROUP BY sale_id
         UNION ALL SELECT sale_id, state, 0, COUNT(*) FROM orders WHERE state <> 'paid' GROUP BY sale_id, state;

         UPDATE sales JOIN (SELECT sale_id, MAX(number) AS last FROM orders GROUP BY sale_id) AS counts ON sale_id = id
         SET order_count = last, stamp = stamp - 1;
         UPDATE variants JOIN tallies ON tallies.sale_id = variants.sale_id AND tallies.name = 'paid' SET stock = total, sold = total;
         ANALYZE TABLE orders, payments, deliveries, traits, shoppers, sales, variants"
    ))
    .await?;
    ensure!(
        shop.query_count("SELECT COUNT(*) FROM orders").await? == order_count,
        "fewer than {order_count} orders matched a shopper row"
    );
    // Replaces the process, whose caches do not reflect the SQL updates.
    shop.process = shop.start_process(&[]).await?;
    Ok(SeedData {
        large_sale_id: sale_count,
        order_id: format!("{sale_count}-1"),
        given_name: "Ada",
        surname: "Berg12",
        payment_reference: format!("R{sale_count}X1"),
    })
}
