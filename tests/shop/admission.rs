//! Admission through Redis. Its stock counters are a cache of MySQL, so a wrong or missing counter changes no outcome.

use futures_util::future::join_all;
use sqlx::Connection;

use crate::support::{
    redis_deployment::{Node, RedisDeployment, Topology, Transport},
    *,
};

async fn start_app_with_own_redis() -> (TestApp, RedisDeployment) {
    let redis = RedisDeployment::start(Topology::Single, Transport::Plain).await;
    let app = TestApp::with(&[("REDIS_URL", &redis.url())]).await;
    wait_until("Redis is connected", async || app.anonymous.get("/readyz").await.text == "ready").await;
    (app, redis)
}

/// Returns the key of the counters.
async fn wait_for_current_counters(app: &TestApp, node: &Node, sale: &Sale) -> String {
    let description = format!("the Redis counters of sale {} match MySQL", sale.id);
    wait_until(&description, async || node.has_current_counters(app, sale).await).await;
    node.find_counters_key(sale).unwrap()
}

fn count_script_calls(node: &Node) -> usize {
    let statistics: String = node.call("INFO commandstats");
    let lines = statistics.lines().filter(|line| line.starts_with("cmdstat_eval"));
    lines.map(|line| line.split(['=', ',']).nth(1).unwrap().parse::<usize>().unwrap()).sum()
}

#[tokio::test]
async fn redis_holds_only_counters_and_leases_and_they_expire() {
    let (app, redis) = start_app_with_own_redis().await;
    let node = &redis.nodes[0];
    let variants = json!([{ "name": "S", "price": 100, "stock": 5 }, { "name": "L", "price": 100, "stock": 7 }]);
    let sale = app.create_sale(0, json!({ "variants": variants, "end_time": format_time_in(86_400) })).await;
    for (variant_index, shopper) in app.create_shoppers(2).await.iter().enumerate() {
        TestResponse::send(sale.build_reservation(shopper, variant_index, 1)).await.assert_status(201);
    }

    let key = wait_for_current_counters(&app, node, &sale).await;
    let ttl_seconds: i64 = node.call(&format!("TTL {key}"));
    assert!((3000..=4200).contains(&ttl_seconds), "ttl_seconds={ttl_seconds}");
    let leases_key = key.replace(":stock", ":leases");
    let keys: Vec<String> = node.call("KEYS *");
    assert!(keys.iter().all(|other| [&key, &leases_key].contains(&other)), "{keys:?}");
    assert_ne!(node.call::<i64>(&format!("TTL {leases_key}")), -1, "{leases_key} has no TTL");
}

#[tokio::test]
async fn every_reservation_is_granted_by_redis_first() {
    const STOCK: usize = 20;
    let (app, redis) = start_app_with_own_redis().await;
    let node = &redis.nodes[0];
    let (sale, shoppers) = (app.create_sale(STOCK as i64, json!({})).await, app.create_shoppers(STOCK).await);
    for shopper in &shoppers {
        // The row lock prevents a commit, so the script call cannot be the update that follows one.
        let lock_connection = app.hold_locks("SELECT id FROM sales FOR UPDATE").await;
        let calls_before = count_script_calls(node);
        let reservation = tokio::spawn(TestResponse::send(sale.build_reservation(shopper, 0, 1)));
        wait_until("a script call before the commit", async || count_script_calls(node) > calls_before).await;
        lock_connection.close().await.unwrap();
        reservation.await.unwrap().assert_status(201);
        wait_for_current_counters(&app, node, &sale).await;
    }
}

#[tokio::test]
async fn counters_follow_every_kind_of_commit_in_many_sales() {
    let (app, redis) = start_app_with_own_redis().await;
    let (shoppers, mut sales) = (app.create_shoppers(300).await, Vec::new());
    for _ in 0..30 {
        sales.push(app.create_sale(100, json!({})).await);
    }
    let mut orders = Vec::new();
    for shoppers in shoppers.chunks(sales.len()) {
        orders = join_all(sales.iter().zip(shoppers).map(|(sale, shopper)| sale.reserve(shopper, 1))).await;
        assert_eq!(count_outcome(&orders, "won"), sales.len());
    }
    for (sale, order) in sales.iter().zip(&orders) {
        wait_for_current_counters(&app, &redis.nodes[0], sale).await;
        app.merchant.post_order_action(order, "cancel").await.assert_status(200);
        wait_for_current_counters(&app, &redis.nodes[0], sale).await;
        sale.add_stock(&app.merchant, 5).await.assert_status(200);
        wait_for_current_counters(&app, &redis.nodes[0], sale).await;
    }
}

#[tokio::test]
async fn flushed_counters_are_restored_and_change_no_outcome() {
    let (app, redis) = start_app_with_own_redis().await;
    let node = &redis.nodes[0];
    let (sale, shoppers) = (app.create_sale(600, json!({})).await, app.create_shoppers(800).await);
    assert_eq!(count_outcome(&sale.reserve_concurrently(&shoppers[..500], &[&app.anonymous]).await, "won"), 500);
    wait_for_current_counters(&app, node, &sale).await;

    node.call::<()>("FLUSHALL");
    assert_eq!(sale.reserve(&shoppers[0], 1).await.get_outcome(), "limit_reached");
    wait_for_current_counters(&app, node, &sale).await;

    node.call::<()>("FLUSHALL");
    let responses = sale.reserve_concurrently(&shoppers[500..], &[&app.anonymous]).await;
    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "all_held")), (100, 200));
    wait_for_current_counters(&app, node, &sale).await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn stale_counters_neither_oversell_nor_reject_wrongly_and_are_repaired() {
    let (app, redis) = start_app_with_own_redis().await;
    let node = &redis.nodes[0];
    let (sale, shoppers) = (app.create_sale(0, json!({})).await, app.create_shoppers(3).await);
    let save_copy = async |name: &str| {
        let key = wait_for_current_counters(&app, node, &sale).await;
        assert!(node.call::<bool>(&format!("COPY {key} {name}")));
    };
    let restore_copy = async |name: &str| {
        let key = wait_for_current_counters(&app, node, &sale).await;
        assert!(node.call::<bool>(&format!("COPY {name} {key} REPLACE")));
    };

    assert_eq!(sale.reserve(&shoppers[0], 1).await.get_outcome(), "sold_out");
    save_copy("without_stock").await;
    sale.add_stock(&app.merchant, 1).await.assert_status(200);
    save_copy("with_stock").await;
    let order = sale.reserve(&shoppers[0], 1).await.assert_status(201);
    restore_copy("with_stock").await;
    // A new process has no snapshot, so the counter alone admits the request.
    let other = app.start_server(&[]).await;
    assert_eq!(sale.reserve(&shoppers[1].with_server(&other.anonymous), 1).await.get_outcome(), "all_held");
    wait_for_current_counters(&app, node, &sale).await;

    shoppers[0].post_order_action(&order, "cancel").await.assert_status(200);
    let order = sale.reserve_with_key(&shoppers[1], "key").await.assert_status(201);
    restore_copy("without_stock").await;
    assert_eq!(sale.reserve_with_key(&shoppers[1], "key").await.json, order.json);

    shoppers[1].post_order_action(&order, "cancel").await.assert_status(200);
    restore_copy("without_stock").await;
    sale.reserve(&shoppers[2], 1).await.assert_status(201);
    wait_for_current_counters(&app, node, &sale).await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn selling_continues_without_redis() {
    let (app, redis) = start_app_with_own_redis().await;
    let (sale, shoppers) = (app.create_sale(50, json!({})).await, app.create_shoppers(200).await);
    assert_eq!(count_outcome(&sale.reserve_concurrently(&shoppers[..10], &[&app.anonymous]).await, "won"), 10);
    drop(redis);

    let started_without_redis = app.start_server(&[]).await;
    let responses = sale.reserve_concurrently(&shoppers, &[&app.anonymous, &started_without_redis.anonymous]).await;
    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "all_held")), (50, 150));
    app.anonymous.get("/readyz").await.assert_status(200);
    app.assert_audit_passes().await;
}
