//! Each Redis topology, and concurrent process startup and shutdown.

use std::{net::TcpStream, path::Path};

use futures_util::future::join_all;
use sqlx::Connection;

use crate::support::{
    redis_deployment::{RedisDeployment, Topology, Transport},
    test_app::create_schema,
    *,
};

async fn start_app_on(redis: &RedisDeployment) -> TestApp {
    TestApp::with(&[("REDIS_URL", &redis.url()), ("SSL_CERT_FILE", redis.get_certificate_path().to_str().unwrap())])
        .await
}

/// Sells the three remaining units, then asserts that Redis is in use, because selling also works without it.
async fn sell_out_through_redis(app: &TestApp, redis: &RedisDeployment, sale: &Sale) {
    let shoppers = app.create_shoppers(11).await;
    let (late_shopper, shoppers) = shoppers.split_first().unwrap();
    let responses = wait_for("a response other than busy for every shopper", async || {
        Some(sale.reserve_concurrently(shoppers, &[&app.anonymous]).await)
            .filter(|responses| count_outcome(responses, "busy") == 0)
    })
    .await;
    assert_eq!((count_outcome(&responses, "won"), count_outcome(&responses, "all_held")), (3, 7));
    wait_until("the Redis counters match MySQL", async || {
        join_all(redis.find_masters().await.into_iter().map(|node| node.has_current_counters(app, sale)))
            .await
            .contains(&true)
    })
    .await;
    wait_until("a rejection while the sale row is locked", async || {
        let lock_connection = app.hold_locks("SELECT id FROM sales FOR UPDATE").await;
        let response = sale.reserve(late_shopper, 1).await;
        lock_connection.close().await.unwrap();
        response.get_outcome() == "all_held"
    })
    .await;
}

#[tokio::test]
async fn one_server_is_used_over_tls_but_only_with_its_password_and_a_trusted_certificate() {
    let redis = RedisDeployment::start(Topology::Single, Transport::Tls).await;
    let app = start_app_on(&redis).await;
    sell_out_through_redis(&app, &redis, &app.create_sale(3, json!({})).await).await;
    wait_until("ready with Redis", async || !app.anonymous.get("/readyz").await.text.contains("Redis")).await;

    let (untrusted, wrong_password) =
        (RedisDeployment::start(Topology::Single, Transport::Tls).await, redis.url().replace("://:", "://:wrong"));
    for url in [untrusted.url(), wrong_password] {
        let server = app.start_server(&[("REDIS_URL", &url)]).await;
        let readiness = server.anonymous.get("/readyz").await.assert_status(200).text;
        assert!(readiness.contains("Redis"), "{readiness}");
    }
}

#[tokio::test]
async fn admission_survives_sentinel_failover_and_loss_of_a_sentinel() {
    let mut redis = RedisDeployment::start(Topology::Sentinel, Transport::Tls).await;
    let mut app = start_app_on(&redis).await;
    let sale = app.create_sale(3, json!({})).await;
    sell_out_through_redis(&app, &redis, &sale).await;

    redis.fail_over().await;
    sale.add_stock(&app.merchant, 3).await.assert_status(200);
    sell_out_through_redis(&app, &redis, &sale).await;

    redis.sentinels[0].kill();
    app.restart_server(&[]).await;
    sale.add_stock(&app.merchant, 3).await.assert_status(200);
    sell_out_through_redis(&app, &redis, &sale).await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn a_cluster_spreads_sales_over_its_shards_and_they_follow_a_resharding() {
    let redis = RedisDeployment::start(Topology::Cluster, Transport::Tls).await;
    let (app, mut sales) = (start_app_on(&redis).await, Vec::new());
    let over_limit_shopper = app.create_shopper("greedy@example.com").await;
    for shard in &redis.nodes {
        let sale = wait_for("a sale on this shard", async || {
            let sale = app.create_sale(3, json!({})).await;
            // The first request that finds the counters missing writes them.
            sale.reserve(&over_limit_shopper, 2).await;
            wait_until("a shard has the counters", async || {
                redis.nodes.iter().any(|node| node.find_counters_key(&sale).is_some())
            })
            .await;
            shard.find_counters_key(&sale).map(|_| sale)
        })
        .await;
        sell_out_through_redis(&app, &redis, &sale).await;
        sales.push(sale);
    }

    let target_shard = redis.reshard().await;
    for sale in &sales {
        sale.add_stock(&app.merchant, 3).await.assert_status(200);
        sell_out_through_redis(&app, &redis, sale).await;
        assert!(target_shard.has_current_counters(&app, sale).await);
    }
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn sigterm_finishes_the_batch_in_flight() {
    let app = TestApp::new().await;
    let is_writing = async || app.list_running_statements().await.iter().any(|sql| sql.contains("UPDATE variants"));
    // On a slow machine the batch may time out before the lock is released. It must still respond.
    let (sale, order) = wait_for("a batch that outlasts the signal", async || {
        let (sale, mut server) = (app.create_sale(5, json!({})).await, app.start_server(&[]).await);
        let shopper = app.create_shoppers(1).await[0].with_server(&server.anonymous);
        let lock_connection = app.hold_locks("SELECT id FROM variants FOR UPDATE").await;
        let reservation = tokio::spawn(TestResponse::send(sale.build_keyed_reservation(&shopper, "key")));
        wait_until("a batch in flight", async || reservation.is_finished() || is_writing().await).await;

        server.send_signal("TERM");
        let address = server.anonymous.base.trim_start_matches("http://");
        wait_until("the listener is closed", async || TcpStream::connect(address).is_err()).await;
        lock_connection.close().await.unwrap();
        let response = reservation.await.unwrap();
        assert!(wait_for("an exit", async || server.process.try_wait().unwrap()).await.success());
        (response.get_outcome() != "busy").then(|| (sale, response.assert_status(201)))
    })
    .await;
    assert_eq!(app.list_orders(&sale).await, [order.json]);
}

#[tokio::test]
async fn processes_that_start_together_migrate_once_and_agree_on_the_secret() {
    let mut app = TestApp::new().await;
    app.database_url = create_schema().await;
    let empty = [("DATABASE_URL", app.database_url.as_str())];
    let servers = join_all((0..3).map(|_| app.start_server(&empty))).await;

    let migrations = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations").read_dir().unwrap().count();
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM _sqlx_migrations WHERE success").await, migrations as i64);

    let key = app.run_command(&["api-key", "create", "new", "--database-url", &app.database_url]).await.stdout;
    app.merchant = servers[0].anonymous.with_token(String::from_utf8(key).unwrap().trim());
    let (sale, shoppers) = (app.create_sale(3, json!({})).await, app.create_shoppers(3).await);
    let processes: Vec<&Client> = servers.iter().map(|server| &server.anonymous).collect();
    assert_eq!(count_outcome(&sale.reserve_concurrently(&shoppers, &processes).await, "won"), 3);
}
