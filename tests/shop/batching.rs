//! Batched commits, and decisions made from a process's cached snapshot.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn sales_in_one_commit_keep_separate_stock_and_skip_a_locked_sale() {
    use sqlx::Connection;

    let app = TestApp::new().await;
    let (shoppers, mut sales) = (app.create_shoppers(20).await, Vec::new());
    for stock in 0..12 {
        sales.push(app.create_sale(stock, json!({})).await);
    }
    let locked = app.create_sale(20, json!({})).await;
    let lock_connection = app.hold_locks(&format!("SELECT id FROM sales WHERE id = {} FOR UPDATE", locked.id)).await;

    let processes = [&app.anonymous];
    let responses_by_sale =
        join_all(sales.iter().chain([&locked]).map(|sale| sale.reserve_concurrently(&shoppers, &processes))).await;
    assert_eq!(
        responses_by_sale.iter().map(|responses| count_outcome(responses, "won")).collect::<Vec<_>>(),
        (0..12).chain([0]).collect::<Vec<_>>()
    );
    assert_eq!(responses_by_sale.iter().map(|responses| count_outcome(responses, "busy")).sum::<usize>(), 20);
    lock_connection.close().await.unwrap();
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn cached_snapshot_reflects_changes_by_another_process() {
    let app = TestApp::new().await;
    let (other, sale, shoppers) =
        (app.start_server(&[]).await, app.create_sale(9, json!({})).await, app.create_shoppers(8).await);
    let other_merchant = app.merchant.with_server(&other.anonymous);
    sale.reserve(&shoppers[0], 1).await.assert_status(201);
    other_merchant
        .patch(&sale.api, json!({ "variants": [{ "id": sale.variants[0], "price": 100 }] }))
        .await
        .assert_status(200);
    assert_eq!(sale.reserve(&shoppers[1], 1).await.json["total"], 100);
    other_merchant.post(&format!("{}/pause", sale.api), json!({})).await.assert_status(200);
    assert_eq!(sale.reserve(&shoppers[2], 1).await.get_outcome(), "paused");
    other_merchant.post(&format!("{}/resume", sale.api), json!({})).await.assert_status(200);
    sale.reserve(&shoppers[2], 1).await.assert_status(201);

    let order = sale.reserve_with_key(&shoppers[3].with_server(&other.anonymous), "key").await.assert_status(201);
    assert_eq!(sale.reserve_with_key(&shoppers[3], "key").await.id(), order.id());
    sale.reserve(&shoppers[4], 1).await.assert_status(201);
    assert_eq!(sale.reserve(&shoppers[3], 1).await.get_outcome(), "limit_reached");
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn retry_of_another_process_order_succeeds_among_rejections() {
    let app = TestApp::new().await;
    let (other, shoppers) = (app.start_server(&[]).await, app.create_shoppers(4001).await);
    let [winner, shoppers @ ..] = shoppers.as_slice() else { unreachable!() };
    for shoppers in shoppers.chunks(1000) {
        // These requests exceed the limit, so the added unit remains available to `winner`.
        let sale = app.create_sale(0, json!({})).await;
        let rejections = join_all(shoppers.chunks(10).map(async |chunk| {
            for shopper in chunk {
                assert_eq!(sale.reserve(shopper, 2).await.get_outcome(), "limit_reached");
            }
        }));
        let reservation = async {
            assert_eq!(sale.reserve(winner, 1).await.get_outcome(), "sold_out");
            sale.add_stock(&app.merchant.with_server(&other.anonymous), 1).await.assert_status(200);
            let order = sale.reserve_with_key(&winner.with_server(&other.anonymous), "key").await.assert_status(201);
            assert_eq!(sale.reserve_with_key(winner, "key").await.assert_status(201).id(), order.id());
        };
        tokio::join!(rejections, reservation);
    }
}

#[tokio::test]
async fn sale_deleted_by_another_process_accepts_no_order() {
    let app = TestApp::new().await;
    let (other, sale) = (app.start_server(&[]).await, app.create_sale(5, json!({})).await);
    sale.add_stock(&app.merchant, 1).await.assert_status(200);
    let owner = app.create_owner().await.with_server(&other.anonymous);
    app.merchant.with_server(&other.anonymous).patch(&sale.api, json!({ "published": false })).await.assert_status(200);
    owner.submit_form(&format!("/admin/sales/{}/delete", sale.id), &[]).await.assert_status(303);
    sale.reserve(&app.create_shoppers(1).await[0], 1).await.assert_status(404);
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM orders").await, 0);
}

#[tokio::test]
async fn process_loads_orders_created_by_another_process() {
    let app = TestApp::new().await;
    let (other, sale, shoppers) =
        (app.start_server(&[]).await, app.create_sale(1500, json!({})).await, app.create_shoppers(3000).await);
    let (earlier, later) = shoppers.split_at(300);
    let first = sale.reserve_concurrently(earlier, &[&other.anonymous]).await;

    for (round, part) in later.chunks(900).enumerate() {
        let processes = [&app.anonymous];
        let earlier_part = round * 100..(round + 1) * 100;
        let (newcomers, retries) = tokio::join!(
            sale.reserve_concurrently(part, &processes),
            sale.reserve_concurrently(&earlier[earlier_part.clone()], &processes)
        );
        assert_eq!(count_outcome(&newcomers, "won"), [900, 300, 0][round]);
        assert!(retries.iter().zip(&first[earlier_part]).all(|(retry, first)| retry.json == first.json));
    }
    assert_eq!(app.get_stock(&sale).await, [0, 1500, 0]);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn concurrent_sales_sell_each_unit_once_and_retries_return_the_same_orders() {
    let app = TestApp::new().await;
    let (shoppers, mut sales) = (app.create_shoppers(400).await, Vec::new());
    for _ in 0..40 {
        sales.push(app.create_sale(8, json!({})).await);
    }
    let reserve_in_sequence = async |sale: &Sale, shoppers: &[Client]| {
        let mut responses = Vec::new();
        for shopper in shoppers {
            responses.push(sale.reserve_with_key(shopper, "key").await);
        }
        responses
    };
    let reserve_in_all_sales =
        || join_all(sales.iter().zip(shoppers.chunks(10)).map(|(sale, shoppers)| reserve_in_sequence(sale, shoppers)));
    let (first, again) = (reserve_in_all_sales().await, reserve_in_all_sales().await);
    for (first, again) in first.iter().zip(&again) {
        assert_eq!((count_outcome(&first[..8], "won"), count_outcome(&first[8..], "all_held")), (8, 2));
        assert!(first.iter().zip(again).all(|(first, again)| first.json == again.json));
    }
    app.assert_audit_passes().await;
}
