//! Draws: their ranking, and their behaviour under concurrency and crashes.

use sqlx::Connection;

use super::*;

#[tokio::test]
async fn draw_runs_once_across_processes_and_top_ranks_get_holds() {
    let app = TestApp::new().await;
    let (other, sale, shoppers) =
        (app.start_server(&[]).await, create_draw_sale(&app, 10, json!({})).await, app.create_shoppers(102).await);
    let [entrants @ .., leaver, late_shopper] = shoppers.as_slice() else { unreachable!() };
    let before = app.anonymous.get(&format!("{}/draw", sale.api)).await.assert_status(200).json;
    assert!(before["secret"].is_null() && before["tickets"].is_null());
    app.anonymous.get(&sale.page).await.assert_text(&get_string(&before["commitment"]));
    assert_eq!(sale.reserve(leaver, 1).await.get_outcome(), "line_only");
    sale.join_waitlist(leaver, 1).await.assert_status(201);
    let tickets = join_concurrently(&sale, entrants).await;
    sale.leave_waitlist(leaver).await;
    assert_eq!(sale.join_waitlist(&entrants[0].with_server(&other.anonymous), 1).await.json["ticket"], tickets[0]);
    assert_eq!(
        sale.get_position(&entrants[0]).await,
        json!({ "ticket": tickets[0], "position": null, "order_id": null })
    );

    open_sale(&app, &sale).await;
    let draw = wait_for_draw(&app, &sale).await;
    let ranked = verify_draw(&draw);
    assert_eq!((&draw["commitment"], ranked.len()), (&before["commitment"], 100));
    for (shopper, ticket) in entrants.iter().zip(&tickets) {
        let (rank, get_position) =
            (ranked.iter().position(|ranked| ranked == ticket).unwrap(), sale.get_position(shopper).await);
        match rank {
            ..10 => assert_eq!(get_position["order_id"], format!("{}-{}", sale.id, rank + 1)),
            _ => assert_eq!((&get_position["position"], &get_position["order_id"]), (&json!(rank - 9), &Value::Null)),
        }
    }
    assert_eq!(sale.reserve(late_shopper, 1).await.get_outcome(), "line_only");
    sale.join_waitlist(late_shopper, 1).await.assert_status(201);
    assert_eq!(
        (sale.get_position(late_shopper).await["position"].clone(), app.list_orders(&sale).await.len()),
        (json!(91), 10)
    );
    app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(600) })).await.assert_status(422);

    // Once the waitlist is empty, the remaining stock can be reserved directly.
    sale.add_stock(&app.merchant, 92).await.assert_status(200);
    sale.reserve(leaver, 1).await.assert_status(201);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn draw_runs_once_when_its_process_is_killed() {
    let mut app = TestApp::new().await;
    let sale = create_draw_sale(&app, 5, json!({})).await;
    join_concurrently(&sale, &app.create_shoppers(50).await).await;
    // The draw writes its ranks, and then blocks on this row's lock.
    let lock_connection = app.hold_locks(&format!("INSERT INTO draw_parts VALUES ({}, 0, '', '')", sale.id)).await;
    open_sale(&app, &sale).await;
    let is_waiting =
        async || app.list_running_statements().await.iter().any(|sql| sql.starts_with("INSERT INTO draw_parts"));
    wait_until("the draw blocks on draw_parts", is_waiting).await;
    app.kill_server();
    lock_connection.close().await.unwrap();

    app.restart_server(&[]).await;
    assert_eq!(verify_draw(&wait_for_draw(&app, &sale).await).len(), 50);
    assert_eq!((app.get_stock(&sale).await, app.list_orders(&sale).await.len()), ([0, 5, 0], 5));
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn entry_concurrent_with_the_start_is_drawn_or_ranked_last() {
    let app = TestApp::new().await;
    let (other, sale, shoppers) =
        (app.start_server(&[]).await, create_draw_sale(&app, 0, json!({})).await, app.create_shoppers(240).await);
    let shoppers: Vec<Client> = shoppers
        .iter()
        .zip([&app.anonymous, &other.anonymous].repeat(120))
        .map(|(shopper, process)| shopper.with_server(process))
        .collect();
    let mut tickets = join_concurrently(&sale, &shoppers[..20]).await;
    let racing = async {
        for chunk in shoppers[20..220].chunks(10) {
            tickets.extend(join_concurrently(&sale, chunk).await);
        }
    };
    tokio::join!(racing, open_sale(&app, &sale));
    tickets.extend(join_concurrently(&sale, &shoppers[220..]).await);

    let (ranked, mut positions) = (verify_draw(&wait_for_draw(&app, &sale).await), Vec::new());
    assert!((20..=220).contains(&ranked.len()));
    for (shopper, ticket) in shoppers.iter().zip(&tickets) {
        let position = sale.get_position(shopper).await["position"].as_u64().unwrap() as usize;
        assert_eq!(ranked.get(position - 1), ranked.iter().find(|ranked| *ranked == ticket));
        positions.push(position);
    }
    positions.sort_unstable();
    assert!(positions.into_iter().eq(1..=240));
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn multi_block_waitlist_is_served_in_rank_order() {
    let app = TestApp::new().await;
    let (sale, shoppers, mut tickets) =
        (create_draw_sale(&app, 2100, json!({})).await, app.create_shoppers(4400).await, Vec::new());
    for chunk in shoppers.chunks(400) {
        tickets.extend(join_concurrently(&sale, chunk).await);
    }
    open_sale(&app, &sale).await;
    let ranked = verify_draw(&wait_for_draw(&app, &sale).await);
    app.wait_until_stock(&sale, [0, 2100, 0]).await;
    let served = app.run_sql("SELECT LOWER(LPAD(HEX(ticket), 16, '0')) FROM orders JOIN entries ON entries.number = entry_number ORDER BY orders.number").await;
    assert_eq!(served, ranked[..2100]);
    let ranked_at = |rank: usize| &shoppers[tickets.iter().position(|ticket| *ticket == ranked[rank]).unwrap()];
    sale.leave_waitlist(ranked_at(3000)).await;
    assert_eq!(sale.get_position(ranked_at(4399)).await["position"], 2299);
}
