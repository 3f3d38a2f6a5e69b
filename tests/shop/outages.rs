//! Killed processes and unavailable MySQL.

use crate::support::{
    proxy::{Fault, Proxy},
    test_app::{SHARED_SERVERS, replace_port},
    *,
};

#[tokio::test]
async fn a_kill_at_each_step_loses_no_order_and_strands_no_unit() {
    let app = TestApp::new().await;
    for (step, commits) in [
        (Fault::StallAt("FOR UPDATE"), false),
        (Fault::StallAt("INSERT INTO orders"), false),
        (Fault::StallAt("COMMIT"), false),
        (Fault::DisconnectBefore("COMMIT"), false),
        (Fault::DisconnectAfter("COMMIT"), true),
    ] {
        let (sale, proxy) = (app.create_sale(1, json!({})).await, Proxy::start(SHARED_SERVERS.mysql.daemon.port).await);
        let killed_server = app.start_server(&[("DATABASE_URL", &replace_port(&app.database_url, proxy.port))]).await;
        let [ann, bob] = app.create_shoppers(2).await.try_into().ok().unwrap();
        assert_eq!(sale.reserve(&ann, 2).await.get_outcome(), "limit_reached");
        proxy.set(step);
        let unanswered = tokio::spawn(TestResponse::try_send(
            sale.build_keyed_reservation(&ann.with_server(&killed_server.anonymous), "key"),
        ));
        wait_until("the step is reached", async || proxy.get_fault() != step).await;
        drop(killed_server);
        proxy.set(Fault::Down);
        assert!(unanswered.await.unwrap().map_or(true, |response| response.status == 503), "{step:?}");

        let (winner, loser) = if commits { (&ann, &bob) } else { (&bob, &ann) };
        if commits {
            app.wait_until_stock(&sale, [0, 1, 0]).await;
        }
        sale.reserve_with_key(winner, "key").await.assert_status(201);
        assert_eq!(sale.reserve_with_key(loser, "key").await.get_outcome(), "all_held");
        assert_eq!(app.list_orders(&sale).await.len(), 1);
    }
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn kill_under_load_keeps_every_confirmed_order() {
    let app = TestApp::new().await;
    let (killed_server, sale, shoppers) =
        (app.start_server(&[]).await, app.create_sale(400, json!({})).await, app.create_shoppers(600).await);
    let attempts: Vec<_> = shoppers
        .iter()
        .map(|shopper| {
            tokio::spawn(TestResponse::try_send(
                sale.build_keyed_reservation(&shopper.with_server(&killed_server.anonymous), "rush"),
            ))
        })
        .collect();
    while !attempts.iter().any(|attempt| attempt.is_finished()) {
        tokio::task::yield_now().await;
    }
    drop(killed_server);
    let before = futures_util::future::join_all(attempts).await;

    let after = sale.reserve_concurrently(&shoppers, &[&app.anonymous]).await;
    assert_eq!(count_outcome(&after, "won"), 400);
    let confirmed: Vec<_> =
        before.into_iter().zip(&after).filter_map(|(first, retry)| Some((first.unwrap().ok()?, retry))).collect();
    assert!(!confirmed.is_empty());
    assert!(confirmed.iter().filter(|(first, _)| first.status == 201).all(|(first, retry)| first.json == retry.json));
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn mysql_outage_keeps_pages_up_and_reservations_return_busy() {
    let app = TestApp::new().await;
    let (sale, proxy) = (app.create_sale(5, json!({})).await, Proxy::start(SHARED_SERVERS.mysql.daemon.port).await);
    let server = app.start_server(&[("DATABASE_URL", &replace_port(&app.database_url, proxy.port))]).await;
    server.anonymous.get("/").await.assert_text("Trail Runner");
    for (fault, shopper) in [Fault::Down, Fault::Stall].into_iter().zip(app.create_shoppers(2).await) {
        let shopper = shopper.with_server(&server.anonymous);
        proxy.set(fault);
        let response = sale.reserve_with_key(&shopper, "key").await.assert_status(503);
        assert_eq!((response.get_outcome(), response.header("retry-after")), ("busy", "1"));
        wait_until("not ready", async || server.anonymous.get("/readyz").await.status == 503).await;
        for page in ["/", &sale.page] {
            server.anonymous.get(page).await.assert_status(200).assert_text("Trail Runner");
        }
        server.anonymous.get("/healthz").await.assert_status(200);
        proxy.set(Fault::None);
        wait_until("selling again", async || sale.reserve_with_key(&shopper, "key").await.status == 201).await;
    }
    assert_eq!(app.get_stock(&sale).await, [3, 2, 0]);
}

#[tokio::test]
async fn uncached_sale_page_is_served_while_mysql_stalls() {
    let app = TestApp::new().await;
    let (proxy, mut sales) = (Proxy::start(SHARED_SERVERS.mysql.daemon.port).await, Vec::new());
    for _ in 0..40 {
        sales.push(app.create_sale(5, json!({})).await);
    }
    let server = app.start_server(&[("DATABASE_URL", &replace_port(&app.database_url, proxy.port))]).await;
    server.anonymous.get("/").await.assert_text("Trail Runner");
    proxy.set(Fault::Stall);
    for page in futures_util::future::join_all(sales.iter().map(|sale| server.anonymous.get(&sale.page))).await {
        page.assert_status(200).assert_text("Trail Runner");
    }
}

#[tokio::test]
async fn blackholed_connections_are_replaced() {
    let app = TestApp::new().await;
    let (sale, proxy) = (app.create_sale(500, json!({})).await, Proxy::start(SHARED_SERVERS.mysql.daemon.port).await);
    let server = app.start_server(&[("DATABASE_URL", &replace_port(&app.database_url, proxy.port))]).await;
    let shoppers = app.create_shoppers(101).await;
    sale.reserve_concurrently(&shoppers[1..], &[&server.anonymous]).await;
    proxy.set(Fault::Blackhole);
    wait_until("not ready", async || server.anonymous.get("/readyz").await.status == 503).await;
    wait_until("selling again", async || {
        sale.reserve_with_key(&shoppers[0].with_server(&server.anonymous), "key").await.status == 201
    })
    .await;
}
