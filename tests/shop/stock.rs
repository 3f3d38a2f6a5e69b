//! Stock and purchase limits under concurrency, retries and expiry.

use std::{collections::HashSet, sync::Arc};

use axum::{Router, http::StatusCode, routing::post};
use futures_util::future::join_all;
use sqlx::{Connection, MySqlConnection};

use crate::support::*;

#[tokio::test]
async fn a_thousand_buyers_over_two_processes_get_exactly_ten_units() {
    let app = TestApp::new().await;
    let (second, sale) = (app.start_server(&[]).await, app.create_sale(10, json!({})).await);
    let responses =
        sale.reserve_concurrently(&app.create_shoppers(1000).await, &[&app.anonymous, &second.anonymous]).await;

    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "all_held")), (10, 990));
    let confirmed_ids: HashSet<String> =
        responses.iter().filter(|response| response.status == 201).map(TestResponse::id).collect();
    assert_eq!(confirmed_ids, app.list_orders(&sale).await.iter().map(|order| get_string(&order["id"])).collect());
    assert_eq!(app.get_stock(&sale).await, [0, 10, 0]);
    app.assert_audit_passes().await;
}

/// A negative control for the race above: stock is read and then written under a per-process lock only.
#[tokio::test]
async fn a_control_without_the_guards_oversells_in_the_same_race() {
    let app = TestApp::new().await;
    app.run_sql("CREATE TABLE control (available BIGINT); INSERT INTO control VALUES (10)").await;
    let mut processes = Vec::new();
    for _ in 0..2 {
        let connection = MySqlConnection::connect(&app.database_url).await.unwrap();
        let shared = Arc::new(tokio::sync::Mutex::new(connection));
        let reserve = move |_body: String| async move {
            let mut connection = shared.lock().await;
            let available: i64 =
                sqlx::query_scalar("SELECT available FROM control").fetch_one(&mut *connection).await.unwrap();
            if available < 1 {
                return StatusCode::CONFLICT;
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            sqlx::query("UPDATE control SET available = ?")
                .bind(available - 1)
                .execute(&mut *connection)
                .await
                .unwrap();
            StatusCode::CREATED
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        processes.push(Client::new(&format!("http://{}", listener.local_addr().unwrap())));
        tokio::spawn(
            axum::serve(listener, Router::new().route("/api/v1/sales/{id}/reservations", post(reserve))).into_future(),
        );
    }
    let responses = app
        .create_sale(10, json!({}))
        .await
        .reserve_concurrently(&app.create_shoppers(1000).await, &[&processes[0], &processes[1]])
        .await;
    assert!(count_outcome(&responses, "won") > 10);
}

#[tokio::test]
async fn one_attempt_per_shopper_sells_every_unit() {
    let app = TestApp::new().await;
    let (second, sale) = (app.start_server(&[]).await, app.create_sale(500, json!({})).await);
    let responses =
        sale.reserve_concurrently(&app.create_shoppers(1000).await, &[&app.anonymous, &second.anonymous]).await;
    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "all_held")), (500, 500));
    assert_eq!(app.list_orders(&sale).await.len(), 500);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn each_rejection_has_its_reason_and_changes_nothing() {
    let app = TestApp::new().await;
    let sale = app.create_sale(4, json!({ "limit_per_shopper": 3 })).await;
    let [ann, bob, cat] = app.create_shoppers(3).await.try_into().ok().unwrap();
    let first = sale.reserve(&ann, 2).await.assert_status(201);
    for _ in 0..10 {
        assert_eq!(sale.reserve(&bob, 3).await.get_outcome(), "not_enough");
        assert_eq!(sale.reserve(&ann, 2).await.get_outcome(), "limit_reached");
    }
    app.merchant.post(&format!("{}/pause", sale.api), json!({})).await.assert_status(200);
    assert_eq!(sale.reserve(&bob, 2).await.get_outcome(), "paused");
    assert_eq!(app.get_stock(&sale).await, [2, 2, 0]);

    app.merchant.post(&format!("{}/resume", sale.api), json!({})).await.assert_status(200);
    let second = sale.reserve(&bob, 2).await.assert_status(201);
    assert_eq!(sale.reserve(&cat, 1).await.get_outcome(), "all_held");
    for order in [first, second] {
        assert_eq!(app.merchant.post_order_action(&order, "mark-paid").await.json["state"], "paid");
    }
    assert_eq!(sale.reserve(&cat, 1).await.assert_status(409).get_outcome(), "sold_out");
    assert_eq!(app.get_stock(&sale).await, [0, 0, 4]);
}

#[tokio::test]
async fn holds_expire_with_no_traffic_and_after_a_restart() {
    let mut app = TestApp::new().await;
    let sale = app.create_sale(1, json!({ "hold_seconds": 2 })).await;
    let [ann, bob] = app.create_shoppers(2).await.try_into().ok().unwrap();
    let available = "SELECT available FROM variants";
    let order = sale.reserve(&ann, 1).await.assert_status(201);
    wait_until("the hold ends", async || app.query_i64(available).await == 1).await;
    assert_eq!(ann.get(&format!("/api/v1/orders/{}", order.id())).await.json["state"], "expired");

    sale.reserve(&bob, 1).await.assert_status(201);
    app.restart_server(&[]).await;
    wait_until("the hold ends", async || app.query_i64(available).await == 1).await;
    sale.reserve(&ann.with_server(&app.anonymous), 1).await.assert_status(201);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn a_shorter_hold_made_later_ends_first() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(2, json!({})).await, app.create_shoppers(2).await);
    sale.reserve(&shoppers[0], 1).await.assert_status(201);
    app.merchant.patch(&sale.api, json!({ "hold_seconds": 2 })).await.assert_status(200);
    sale.reserve(&shoppers[1], 1).await.assert_status(201);
    app.wait_until_stock(&sale, [1, 1, 0]).await;
}

#[tokio::test]
async fn nothing_extends_a_hold_and_reserving_again_is_capped() {
    let app = TestApp::new().await;
    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    let order = sale.reserve_with_key(&ann, "first").await.assert_status(201);
    ann.get(&format!("/orders/{}", order.id())).await.assert_status(200);
    assert_eq!(sale.reserve_with_key(&ann, "first").await.json, order.json);

    assert_eq!(ann.post_order_action(&order, "cancel").await.json["state"], "cancelled");
    for _ in 0..4 {
        ann.post_order_action(&sale.reserve(&ann, 1).await.assert_status(201), "cancel").await.assert_status(200);
    }
    assert_eq!(sale.reserve(&ann, 1).await.get_outcome(), "limit_reached");
    assert_eq!(app.get_stock(&sale).await, [5, 0, 0]);
}

#[tokio::test]
async fn the_limit_counts_held_and_paid_units_across_variants_aliases_and_processes() {
    let app = TestApp::new().await;
    let second = app.start_server(&[]).await;
    let variants = json!([{ "name": "S", "price": 100, "stock": 50 }, { "name": "L", "price": 100, "stock": 50 }]);
    let sale = app.create_sale(0, json!({ "limit_per_shopper": 3, "variants": variants })).await;
    let aliases = app
        .create_shoppers_with_emails(
            &["annlee@gmail.com", "Ann.Lee@gmail.com", "annlee+shoes@googlemail.com"].map(str::to_owned),
        )
        .await;
    let paid = sale.reserve(&aliases[0], 1).await.assert_status(201);
    app.merchant.post_order_action(&paid, "mark-paid").await.assert_status(200);

    let processes = [&app.anonymous, &second.anonymous];
    let responses = join_all((0..36).map(|n| {
        TestResponse::send(sale.build_reservation(&aliases[n % 3].with_server(processes[n % 2]), n / 2 % 2, 1))
    }))
    .await;
    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "limit_reached")), (2, 34));
    aliases[1].get(&format!("/api/v1/orders/{}", paid.id())).await.assert_status(404);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn retry_returns_the_same_order_concurrently_after_sell_out_and_after_end() {
    let app = TestApp::new().await;
    let (second, sale) = (app.start_server(&[]).await, app.create_sale(2, json!({ "limit_per_shopper": 2 })).await);
    let [ann, bob] = app.create_shoppers(2).await.try_into().ok().unwrap();
    let responses = sale.reserve_concurrently(&vec![ann.clone(); 20], &[&app.anonymous, &second.anonymous]).await;
    let order = responses[0].id();
    assert!(responses.iter().all(|response| response.status == 201 && response.id() == order));

    let others = sale.reserve_with_key(&bob, "rush").await.assert_status(201);
    assert_ne!(others.id(), order, "a key belongs to its shopper");
    assert_eq!(sale.reserve_with_key(&ann, "rush").await.id(), order);
    TestResponse::send(sale.build_reservation(&ann, 0, 2).header("Idempotency-Key", "rush")).await.assert_status(422);

    app.merchant.patch(&sale.api, json!({ "end_time": format_time_in(-1) })).await.assert_status(200);
    assert_eq!(sale.reserve_with_key(&ann, "another").await.get_outcome(), "ended");
    assert_eq!(sale.reserve_with_key(&ann.with_server(&second.anonymous), "rush").await.id(), order);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn pressing_buy_twice_with_scripts_off_is_one_order() {
    let app = TestApp::new().await;
    let (sale, ann) =
        (app.create_sale(5, json!({ "limit_per_shopper": 5 })).await, app.create_shopper("ann@example.com").await);
    let submit_purchase = async || {
        ann.submit_form(&format!("{}/buy", sale.page), &[("variant_id", &sale.variants[0]), ("quantity", "1")])
            .await
            .get_redirect_location()
    };
    let order = submit_purchase().await;
    assert_eq!(submit_purchase().await, order);
    ann.get(&order).await.assert_text("You got it");
    assert_ne!(submit_purchase().await, order, "viewing the order should start a new idempotency key");
}

#[tokio::test]
async fn stock_deltas_apply_during_concurrent_reservations() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(100, json!({})).await, app.create_shoppers(300).await);
    let changes = join_all([7, -5, 11, -3].map(|delta| sale.add_stock(&app.merchant, delta)));
    let processes = [&app.anonymous];
    let (responses, changes) = tokio::join!(sale.reserve_concurrently(&shoppers, &processes), changes);
    let added: i64 = [7, -5, 11, -3]
        .iter()
        .zip(&changes)
        .filter(|(_, response)| response.status == 200)
        .map(|(delta, _)| delta)
        .sum();
    let [available, held, _] = app.get_stock(&sale).await;
    assert_eq!((available + held, held), (100 + added, count_outcome(&responses, "won") as i64));
    assert_eq!(sale.add_stock(&app.merchant, -available - 1).await.assert_status(409).get_outcome(), "not_enough");
    app.assert_audit_passes().await;
}
