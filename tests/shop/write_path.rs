//! Payments, cancellations, claims and leaves under concurrency, which share batches with reservations.

use std::time::Duration;

use futures_util::future::{join_all, join5};
use reqwest::Method;
use sqlx::Connection;

use crate::support::{order::*, *};

async fn create_shipped_test_sale(app: &TestApp, stock: i64) -> Sale {
    app.create_sale(stock, json!({ "test_mode": true, "delivery": "ship" })).await
}

/// Reserves one unit of the variant at `variant_index` for each shopper.
async fn create_held_orders(sale: &Sale, variant_index: usize, shoppers: &[Client]) -> Vec<HeldOrder> {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let reserve = async |shopper: &Client| {
        let order = TestResponse::send(sale.build_reservation(shopper, variant_index, 1)).await.assert_status(201);
        HeldOrder { id: order.id(), email: get_string(&order.json["email"]), shopper: shopper.clone() }
    };
    let mut orders = Vec::new();
    for chunk in shoppers.chunks(250) {
        orders.extend(join_all(chunk.iter().map(reserve)).await);
    }
    orders
}

/// Pays with the order's id as the recipient's name, so that a stored address identifies its request.
async fn pay_order(order: &HeldOrder) -> TestResponse {
    order.submit_checkout("test", &[&[("name", order.id.as_str())], &ADDRESS[1..]].concat()).await
}

async fn cancel_order(order: &HeldOrder) -> TestResponse {
    order.shopper.post(&format!("/api/v1/orders/{}/cancel", order.id), json!({})).await
}

/// Returns each order's id, state, payment count and recipient name.
async fn describe_orders(app: &TestApp, sale: &Sale) -> Vec<String> {
    let sql = format!(
        "SELECT CONCAT_WS(' ', CONCAT(sale_id, '-', number), state, \
         (SELECT COUNT(*) FROM payments WHERE sale_id = orders.sale_id AND order_number = orders.number), \
         (SELECT name FROM deliveries WHERE sale_id = orders.sale_id AND order_number = orders.number)) \
         FROM orders WHERE sale_id = {} ORDER BY number",
        sale.id
    );
    app.run_sql(&sql).await
}

/// Asserts that each of `orders` is paid, and has one payment and its own address.
async fn assert_paid_once(app: &TestApp, sale: &Sale, orders: &[HeldOrder]) {
    let rows = describe_orders(app, sale).await;
    for HeldOrder { id, .. } in orders {
        assert_eq!(rows.iter().find(|row| row.split(' ').next() == Some(id)), Some(&format!("{id} paid 1 {id}")));
    }
}

fn list_statuses(responses: &[TestResponse]) -> Vec<u16> {
    responses.iter().map(|response| response.status).collect()
}

#[tokio::test]
async fn two_thousand_concurrent_payments_each_succeed_exactly_once() {
    let app = TestApp::new().await;
    let sale = create_shipped_test_sale(&app, 2000).await;
    let orders = create_held_orders(&sale, 0, &app.create_shoppers(2000).await).await;

    let statuses = list_statuses(&join_all(orders.iter().map(pay_order)).await);
    let failures: Vec<_> = statuses.into_iter().filter(|status| *status != 303).collect();
    assert!(failures.is_empty(), "{} payments failed, the first with status {}", failures.len(), failures[0]);
    assert_paid_once(&app, &sale, &orders).await;
    assert_eq!(app.get_stock(&sale).await, [0, 0, 2000]);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn checkout_form_submitted_concurrently_pays_once() {
    let app = TestApp::new().await;
    let (second, sale) = (app.start_server(&[]).await, create_shipped_test_sale(&app, 10).await);
    let orders = create_held_orders(&sale, 0, &app.create_shoppers(10).await).await;

    // Two copies go to one process, where they can share a batch, and the third goes to another.
    let copies = orders.iter().flat_map(|order| {
        let servers = [&app.anonymous, &app.anonymous, &second.anonymous];
        servers.map(|server| HeldOrder { shopper: order.shopper.with_server(server), ..order.clone() })
    });
    join_all(copies.map(async |order| {
        assert_eq!(pay_order(&order).await.get_redirect_location(), format!("/orders/{}", order.id));
    }))
    .await;

    assert_paid_once(&app, &sale, &orders).await;
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM order_events WHERE what LIKE 'Made a test payment%'").await, 10);
    wait_until_emails_sent(&app).await;
    assert_eq!(app.smtp.list_emails().len(), 10, "one receipt per order");
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn invalid_commands_in_a_mixed_batch_change_nothing_and_fail_no_other() {
    let app = TestApp::new().await;
    // On a slow machine a command may time out before the row lock is released, and the attempt is then repeated.
    wait_until("a mixed batch without a timeout", async || run_mixed_batch(&app).await).await;
    app.assert_audit_passes().await;
}

/// Queues valid and invalid commands behind the sale's row lock, and asserts their results. Returns false on a 503.
async fn run_mixed_batch(app: &TestApp) -> bool {
    let variants =
        json!([{ "name": "Waitlisted", "price": 100, "stock": 0 }, { "name": "In stock", "price": 100, "stock": 20 }]);
    let terms = json!({ "variants": variants, "test_mode": true, "delivery": "ship", "claim_seconds": 86_400 });
    let (sale, shoppers) = (app.create_sale(0, terms).await, app.create_shoppers(22).await);
    let (entrants, buyers, newcomers) = (&shoppers[..7], &shoppers[7..17], &shoppers[17..]);
    for shopper in entrants {
        sale.join_waitlist(shopper, 1).await.assert_status(201);
    }
    sale.add_stock(&app.merchant, 3).await.assert_status(200);
    let orders = create_held_orders(&sale, 1, buyers).await;
    let (to_pay, to_cancel) = (&orders[..3], &orders[3..6]);
    let [paid, cancelled, held, incomplete] = &orders[6..] else { unreachable!() };
    pay_order(paid).await.assert_status(303);
    cancel_order(cancelled).await.assert_status(200);

    let lock_connection = app.hold_locks(&format!("SELECT id FROM sales WHERE id = {} FOR UPDATE", sale.id)).await;
    let reserve =
        |shopper, variant_index, quantity| TestResponse::send(sale.build_reservation(shopper, variant_index, quantity));
    let waitlist_path = sale.get_waitlist_path();
    let valid_commands = join5(
        join_all(newcomers[..3].iter().map(|shopper| reserve(shopper, 1, 1))),
        join_all(to_pay.iter().map(pay_order)),
        join_all(to_cancel.iter().map(cancel_order)),
        join_all(entrants[..3].iter().map(|shopper| shopper.get(&waitlist_path))),
        join_all(
            entrants[3..6].iter().map(|shopper| TestResponse::send(shopper.request(Method::DELETE, &waitlist_path))),
        ),
    );
    let invalid_commands = async {
        <[TestResponse; 8]>::from(tokio::join!(
            reserve(&newcomers[3], 1, 2),
            reserve(&newcomers[4], 0, 1),
            cancel_order(paid),
            cancelled.post_action(app, "mark-paid", json!({})),
            held.post_action(app, "refund", json!({ "restock": true })),
            sale.add_stock(&app.merchant, -1),
            pay_order(cancelled),
            incomplete.submit_checkout("test", &ADDRESS[..1]),
        ))
    };
    let release_lock = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        lock_connection.close().await.unwrap();
    };
    let (valid, invalid, ()) = tokio::join!(valid_commands, invalid_commands, release_lock);
    let valid_statuses = <[Vec<TestResponse>; 5]>::from(valid).map(|responses| list_statuses(&responses));
    if valid_statuses.concat().contains(&503) || list_statuses(&invalid).contains(&503) {
        return false;
    }

    assert_eq!(valid_statuses, [[201; 3], [303; 3], [200; 3], [200; 3], [200; 3]]);
    assert_eq!(list_statuses(&invalid), [409, 409, 409, 409, 409, 409, 303, 422]);
    let codes: Vec<_> = invalid[..6].iter().map(TestResponse::get_outcome).collect();
    assert_eq!(codes, ["limit_reached", "all_held", "not_held", "not_held", "not_paid", "not_enough"]);

    assert_paid_once(app, &sale, &[to_pay, std::slice::from_ref(paid)].concat()).await;
    let rows = describe_orders(app, &sale).await;
    let cancelled_rows = to_cancel.iter().chain([cancelled]).map(|order| format!("{} cancelled 0", order.id));
    for expected in cancelled_rows.chain([held, incomplete].map(|order| format!("{} held 0", order.id))) {
        assert!(rows.contains(&expected), "{expected:?} is not in {rows:?}");
    }
    assert_eq!((rows.len(), app.get_stock(&sale).await), (16, [11, 8, 4]));
    assert_eq!(
        app.query_i64(&format!("SELECT COUNT(*) FROM orders WHERE sale_id = {} AND unclaimed", sale.id)).await,
        0
    );
    assert_eq!(sale.get_position(&entrants[6]).await["position"], 1);
    true
}

#[tokio::test]
async fn five_hundred_concurrent_claims_and_leaves_keep_waitlist_order_and_counts() {
    let app = TestApp::new().await;
    let sale = app.create_sale(0, json!({ "claim_seconds": 86_400 })).await;
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut ranked = Vec::new();
    for chunk in app.create_shoppers(750).await.chunks(50) {
        ranked.extend(
            join_all(chunk.iter().map(async |shopper| {
                sale.join_waitlist(shopper, 1).await.assert_status(201);
                (sale.get_position(shopper).await["position"].as_u64().unwrap(), shopper.clone())
            }))
            .await,
        );
    }
    ranked.sort_by_key(|(position, _)| *position);
    assert!(ranked.iter().map(|(position, _)| *position).eq(1..=750));
    let shoppers: Vec<Client> = ranked.into_iter().map(|(_, shopper)| shopper).collect();
    sale.add_stock(&app.merchant, 250).await.assert_status(200);
    app.wait_until_stock(&sale, [0, 250, 0]).await;
    let unclaimed_query = "SELECT COUNT(*) FROM orders WHERE unclaimed";
    assert_eq!(app.query_i64(unclaimed_query).await, 250);

    let (served, waiting) = shoppers.split_at(250);
    let (claims, _) = tokio::join!(
        join_all(served.iter().map(|shopper| sale.get_position(shopper))),
        join_all(waiting.iter().step_by(2).map(|shopper| sale.leave_waitlist(shopper))),
    );
    for (index, claim) in claims.iter().enumerate() {
        assert_eq!(claim["order_id"], format!("{}-{}", sale.id, index + 1));
    }
    assert_eq!(app.query_i64(unclaimed_query).await, 0);
    assert_eq!(app.run_sql("SELECT CONCAT_WS(' ', served, waiting, dropped) FROM variants").await, ["250 250 250"]);

    sale.add_stock(&app.merchant, 10).await.assert_status(200);
    for (index, shopper) in waiting.iter().skip(1).step_by(2).enumerate() {
        let position = sale.get_position(shopper).await;
        match index {
            ..10 => assert_eq!(position["order_id"], format!("{}-{}", sale.id, 251 + index)),
            _ => assert_eq!(position["position"], index - 9),
        }
    }
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn a_command_whose_statement_mysql_refuses_fails_no_other_in_its_batch() {
    let app = TestApp::new().await;
    let sale = create_shipped_test_sale(&app, 40).await;
    let mut orders = create_held_orders(&sale, 0, &app.create_shoppers(40).await).await;
    app.run_sql(&format!("ALTER TABLE deliveries ADD CHECK (name <> '{}')", orders[17].id)).await;

    // The lock makes the payments share one batch.
    let lock_connection = app.hold_locks("SELECT id FROM sales FOR UPDATE").await;
    let release_lock = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        lock_connection.close().await.unwrap();
    };
    let (responses, ()) = tokio::join!(join_all(orders.iter().map(pay_order)), release_lock);
    let expected: Vec<u16> = (0..40).map(|index| if index == 17 { 500 } else { 303 }).collect();
    assert_eq!(list_statuses(&responses), expected);
    orders.remove(17);
    assert_paid_once(&app, &sale, &orders).await;
    assert_eq!(app.get_stock(&sale).await, [0, 1, 39]);
    app.assert_audit_passes().await;
}
