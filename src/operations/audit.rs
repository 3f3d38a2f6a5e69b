//! Checks the shop's guarantees against MySQL, with queries that share no code with the write path.

use std::{fmt, ops::RangeInclusive, time::Duration};

use doorbuster_domain::ids::SaleId;
use sqlx::Row;

use crate::infra::{
    database::{Database, sql_now, sql_serving_lock},
    error::Result,
};

const MAX_VIOLATIONS_PER_CHECK: i64 = 50;
const RECHECK_DELAY: Duration = Duration::from_secs(3);
/// The condition on a sale id, which a check may contain any number of times.
const SALE_RANGE_CONDITION: &str = "BETWEEN ? AND ?";

/// The name of a guarantee, and a query that returns one message per violation. The query's parameters are the bounds of
/// each `SALE_RANGE_CONDITION`, then the row limit.
const CHECKS: &[(&str, &str)] = &[
    (
        "Never oversold",
        "SELECT CONCAT('sale ', sale_id, ', variant ', id, ': the counters say stock ', stock, ' = ', available, ' available + ', held, \
                ' held + ', sold, ' sold; its orders hold ', IFNULL(held_quantity, 0), ' and have bought ', IFNULL(sold_quantity, 0)) \
         FROM variants LEFT JOIN ( \
             SELECT variant_id, SUM(IF(state = 'held', quantity, 0)) AS held_quantity, SUM(IF(state IN ('paid', 'shipped', 'refunded'), quantity, 0)) AS sold_quantity \
             FROM orders WHERE sale_id BETWEEN ? AND ? GROUP BY variant_id \
         ) AS sums ON variant_id = id \
         WHERE sale_id BETWEEN ? AND ? AND (available < 0 OR stock <> available + held + sold OR held <> IFNULL(held_quantity, 0) OR sold <> IFNULL(sold_quantity, 0)) LIMIT ?",
    ),
    (
        "Never oversold",
        "SELECT CONCAT('sale ', used.sale_id, ' has orders for variant ', variant_id, ', which it does not have') \
         FROM (SELECT DISTINCT sale_id, variant_id FROM orders WHERE sale_id BETWEEN ? AND ?) AS used \
         LEFT JOIN variants ON id = variant_id AND variants.sale_id = used.sale_id WHERE id IS NULL LIMIT ?",
    ),
    (
        "Never lost",
        "SELECT CONCAT('sale ', id, ' gave out ', order_count, ' order numbers, but ', IFNULL(row_count, 0), ' orders are stored') \
         FROM sales LEFT JOIN ( \
             SELECT sale_id, COUNT(*) AS row_count, MAX(number) AS highest FROM orders WHERE sale_id BETWEEN ? AND ? GROUP BY sale_id \
         ) AS counts ON sale_id = id \
         WHERE id BETWEEN ? AND ? AND (order_count <> IFNULL(row_count, 0) OR order_count <> IFNULL(highest, 0)) LIMIT ?",
    ),
    (
        "One limit per person",
        "SELECT CONCAT('sale ', id, ': the person behind order ', id, '-', latest, ' has ', units, ' units, and the limit is ', limit_per_shopper) \
         FROM sales JOIN ( \
             SELECT sale_id, SUM(quantity) AS units, MAX(number) AS latest FROM orders \
             WHERE sale_id BETWEEN ? AND ? AND state IN ('held', 'paid', 'shipped') GROUP BY person, sale_id \
         ) AS people ON sale_id = id \
         WHERE units > limit_per_shopper AND NOT EXISTS ( \
             SELECT 1 FROM past_terms WHERE past_terms.sale_id = sales.id AND last_number >= latest AND past_terms.limit_per_shopper >= units) LIMIT ?",
    ),
    (
        "A retry is the same order",
        "SELECT CONCAT('orders ', sale_id, '-', MIN(number), ' and ', sale_id, '-', MAX(number), ' were made under one key') \
         FROM orders WHERE sale_id BETWEEN ? AND ? AND retry_key IS NOT NULL GROUP BY sale_id, shopper_id, retry_key HAVING COUNT(*) > 1 LIMIT ?",
    ),
    (
        "One clock",
        "SELECT CONCAT('order ', id, '-', number, ' was made while its sale was not open') \
         FROM orders JOIN sales ON id = orders.sale_id \
         LEFT JOIN past_terms AS past ON past.sale_id = id AND past.last_number = ( \
             SELECT MIN(last_number) FROM past_terms WHERE past_terms.sale_id = id AND last_number >= number) \
         WHERE id BETWEEN ? AND ? AND (created_at < IFNULL(past.start_time, sales.start_time) OR created_at >= IFNULL(past.end_time, sales.end_time)) LIMIT ?",
    ),
    (
        "Paid exactly once",
        "SELECT CONCAT('order ', orders.sale_id, '-', number, ' is ', state, ' with a total of ', unit_price * quantity + shipping, ', and has taken ', IFNULL(received, 0)) \
         FROM orders LEFT JOIN ( \
             SELECT sale_id, order_number, SUM(amount) AS received FROM payments WHERE sale_id BETWEEN ? AND ? AND state = 'paid' GROUP BY sale_id, order_number \
         ) AS paid ON paid.sale_id = orders.sale_id AND order_number = number \
         WHERE orders.sale_id BETWEEN ? AND ? AND IFNULL(received, 0) <> IF(state IN ('held', 'expired', 'cancelled'), 0, unit_price * quantity + shipping) LIMIT ?",
    ),
    (
        "Never more back than was paid",
        "SELECT CONCAT('order ', sale_id, '-', order_number, ': ', SUM(refunds.amount), ' was refunded of payment ', payment_number) \
         FROM refunds JOIN payments USING (sale_id, order_number) \
         WHERE sale_id BETWEEN ? AND ? AND payments.number = payment_number AND refunds.state = 'done' GROUP BY sale_id, order_number, payment_number \
         HAVING SUM(refunds.amount) > MAX(IF(payments.state IN ('paid', 'unwanted'), payments.amount, 0)) LIMIT ?",
    ),
    (
        "No money kept for nothing",
        "SELECT CONCAT('order ', sale_id, '-', order_number, ' could not take payment ', number, ', and no refund of it was begun') \
         FROM payments WHERE sale_id BETWEEN ? AND ? AND state = 'unwanted' AND NOT EXISTS ( \
             SELECT 1 FROM refunds WHERE refunds.sale_id = payments.sale_id AND refunds.order_number = payments.order_number AND payment_number = payments.number) LIMIT ?",
    ),
    (
        "The books add up",
        "SELECT CONCAT('sale ', sale_id, ': the total ', name, ' is off by ', SUM(amount)) FROM ( \
             SELECT sale_id, name, total AS amount FROM tallies WHERE sale_id BETWEEN ? AND ? AND name IN ('received', 'given_back') \
             UNION ALL SELECT sale_id, 'received', -amount FROM payments WHERE sale_id BETWEEN ? AND ? AND state IN ('paid', 'unwanted') \
             UNION ALL SELECT sale_id, 'given_back', -amount FROM refunds WHERE sale_id BETWEEN ? AND ? AND state = 'done' \
         ) AS amounts GROUP BY sale_id, name HAVING SUM(amount) <> 0 LIMIT ?",
    ),
    (
        "A place in line is kept",
        "SELECT CONCAT('sale ', sale_id, ', variant ', id, ': the counter says ', waiting, ' are in line, and ', IFNULL(row_count, 0), ' are stored') \
         FROM variants LEFT JOIN ( \
             SELECT variant_id, COUNT(*) AS row_count FROM entries WHERE sale_id BETWEEN ? AND ? AND state = 'waiting' GROUP BY variant_id \
         ) AS counts ON variant_id = id WHERE sale_id BETWEEN ? AND ? AND waiting <> IFNULL(row_count, 0) LIMIT ?",
    ),
    (
        "One person, one place",
        "SELECT CONCAT('sale ', sale_id, ': entries ', MIN(number), ' and ', MAX(number), ' belong to one person') \
         FROM entries WHERE sale_id BETWEEN ? AND ? AND state = 'waiting' GROUP BY person, sale_id HAVING COUNT(*) > 1 LIMIT ?",
    ),
    (
        "The front of the line is one order",
        "SELECT CONCAT('sale ', sale_id, ': entry ', entry, ' and its orders do not match') FROM ( \
             SELECT sale_id, number AS entry, 1 AS difference FROM entries WHERE sale_id BETWEEN ? AND ? AND state = 'served' \
             UNION ALL SELECT sale_id, entry_number, -1 FROM orders WHERE sale_id BETWEEN ? AND ? AND entry_number IS NOT NULL \
         ) AS differences GROUP BY sale_id, entry HAVING SUM(difference) <> 0 LIMIT ?",
    ),
];

/// Queries, in the form of `CHECKS`, for states that a serving process resolves within seconds. They find nothing while
/// no process is serving: a stopped shop expires no holds and makes no offers, which violates no guarantee.
const STRANDED_STOCK_QUERIES: [&str; 2] = [
    concat!(
        "SELECT CONCAT('sale ', sale_id, ' has ', COUNT(*), ' holds that ended more than 10 seconds ago') FROM orders \
         WHERE sale_id BETWEEN ? AND ? AND state = 'held' AND expires_at < ",
        sql_now!(),
        " - 10000 AND IS_USED_LOCK(",
        sql_serving_lock!(),
        ") IS NOT NULL GROUP BY sale_id LIMIT ?"
    ),
    concat!(
        "SELECT CONCAT('sale ', sales.id, ' has units of variant ', variants.id, ' free while entry ', MIN(number), ' waits for them') \
         FROM sales STRAIGHT_JOIN variants ON variants.sale_id = sales.id STRAIGHT_JOIN entries ON entries.sale_id = sales.id AND variant_id = variants.id \
         WHERE sales.id BETWEEN ? AND ? AND NOT paused AND start_time < ",
        sql_now!(),
        " - 10000 AND end_time > ",
        sql_now!(),
        " AND available > 0 AND waiting > 0 AND state = 'waiting' AND quantity <= available AND IS_USED_LOCK(",
        sql_serving_lock!(),
        ") IS NOT NULL GROUP BY sales.id, variants.id LIMIT ?"
    ),
];

pub struct AuditReport {
    pub violations: Vec<String>,
    sale_count: i64,
    order_count: i64,
}

/// Audits `sale_id`, or all sales. Each check is one statement, so it reads a consistent snapshot during a live sale.
pub async fn run_audit(database: &Database, sale_id: Option<SaleId>) -> Result<AuditReport> {
    let sale_ids = sale_id.map_or(SaleId(1)..=SaleId(i64::MAX), |sale_id| sale_id..=sale_id);
    let mut violations = Vec::new();
    for (guarantee, sql) in CHECKS {
        violations.extend(find_violations(database, guarantee, sql, &sale_ids).await?);
    }
    for sql in STRANDED_STOCK_QUERIES {
        let mut stranded = find_violations(database, "Never stranded", sql, &sale_ids).await?;
        // A process that has just started may still be working through its backlog.
        if !stranded.is_empty() {
            tokio::time::sleep(RECHECK_DELAY).await;
            let remaining = find_violations(database, "Never stranded", sql, &sale_ids).await?;
            stranded.retain(|violation| remaining.contains(violation));
        }
        violations.extend(stranded);
    }
    let (sale_count, order_count) = sqlx::query_as(
        "SELECT COUNT(*), CAST(IFNULL(SUM(order_count), 0) AS SIGNED) FROM sales WHERE id BETWEEN ? AND ?",
    )
    .bind(sale_ids.start())
    .bind(sale_ids.end())
    .fetch_one(database.pool()?)
    .await?;
    Ok(AuditReport { violations, sale_count, order_count })
}

async fn find_violations(
    database: &Database,
    guarantee: &str,
    sql: &'static str,
    sale_ids: &RangeInclusive<SaleId>,
) -> Result<Vec<String>> {
    let mut query = sqlx::query(sql).persistent(false);
    for _ in sql.matches(SALE_RANGE_CONDITION) {
        query = query.bind(sale_ids.start()).bind(sale_ids.end());
    }
    let rows = query.bind(MAX_VIOLATIONS_PER_CHECK).fetch_all(database.pool()?).await?;
    rows.iter().map(|row| Ok(format!("{guarantee}: {}", row.try_get_unchecked::<&str, _>(0)?))).collect()
}

impl fmt::Display for AuditReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.violations.iter().try_for_each(|violation| writeln!(formatter, "{violation}"))?;
        let verdict = if self.violations.is_empty() { "Every promise holds" } else { "A promise is broken" };
        writeln!(formatter, "{verdict}. Sales checked: {}. Orders checked: {}.", self.sale_count, self.order_count)
    }
}
