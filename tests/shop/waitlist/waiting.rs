//! Serving the waitlist.

use super::*;
use crate::support::test_app::SHARED_SERVERS;

#[tokio::test]
async fn released_units_go_to_the_first_entry_that_fits() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(2, json!({ "limit_per_shopper": 3 })).await, app.create_shoppers(7).await);
    let [buyer, needs_three, first, second, third, newcomer, last] = shoppers.as_slice() else { unreachable!() };
    let (cancelled, refunded) =
        (sale.reserve(buyer, 1).await.assert_status(201), sale.reserve(buyer, 1).await.assert_status(201));
    for (shopper, quantity) in [(needs_three, 3), (first, 1), (second, 1), (third, 1)] {
        sale.join_waitlist(shopper, quantity).await.assert_status(201);
    }
    assert_eq!(sale.reserve(first, 1).await.get_outcome(), "in_line");
    let is_served = async |shopper| sale.get_position(shopper).await["order_id"].is_string();

    buyer.post_order_action(&cancelled, "cancel").await.assert_status(200);
    assert_eq!(sale.reserve(newcomer, 1).await.get_outcome(), "all_held");
    assert!(is_served(first).await && !is_served(second).await);
    app.merchant.post_order_action(&refunded, "mark-paid").await.assert_status(200);
    app.merchant
        .post(&format!("/api/v1/orders/{}/refund", refunded.id()), json!({ "restock": true }))
        .await
        .assert_status(200);
    assert!(is_served(second).await && !is_served(third).await);
    assert_eq!(sale.get_position(third).await["position"], 2);

    sale.join_waitlist(last, 1).await.assert_status(201);
    sale.add_stock(&app.merchant, 4).await.assert_status(200);
    assert!(is_served(needs_three).await && is_served(third).await && !is_served(last).await);
    sale.leave_waitlist(last).await;
    assert_eq!(sale.get_position(last).await, json!({ "ticket": null, "position": null, "order_id": null }));
    sale.add_stock(&app.merchant, 1).await.assert_status(200);
    sale.reserve(newcomer, 1).await.assert_status(201);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn offer_is_emailed_and_claiming_starts_the_hold_once() {
    let app = TestApp::new().await;
    let (sale, ann) =
        (app.create_sale(0, json!({ "claim_seconds": 86_400 })).await, app.create_shopper("ann@example.com").await);
    sale.join_waitlist(&ann, 1).await.assert_status(201);
    sale.add_stock(&app.merchant, 1).await.assert_status(200);
    let link = app.smtp.take_email("ann@example.com", "It is your turn").await.get_last_link();
    let deadline = async || parse_time(&app.list_orders(&sale).await[0]["expires_at"]);
    let offered_until = deadline().await;
    ann.get(&link).await.assert_text("You got it");
    let held_until = deadline().await;
    assert!(offered_until.duration_since(held_until).as_hours() >= 23);
    ann.get(&link).await.assert_status(200);
    assert_eq!(deadline().await, held_until);
}

#[tokio::test]
async fn position_survives_a_new_device_and_loss_of_redis_and_process() {
    let mut app = TestApp::new().await;
    let sale = app.create_sale(0, json!({})).await;
    join_concurrently(&sale, &app.create_shoppers(3).await).await;
    let ticket = sale.join_waitlist(&app.create_shopper("ann@example.com").await, 1).await.json["ticket"].clone();
    app.restart_server(&[("REDIS_URL", &format!("{}/9", SHARED_SERVERS.redis.url()))]).await;
    let phone = app.create_shopper("ann@example.com").await;
    assert_eq!(sale.get_position(&phone).await, json!({ "ticket": ticket, "position": 4, "order_id": null }));
    assert_eq!(sale.reserve(&phone, 1).await.get_outcome(), "in_line");
    phone.get(&format!("{}/line", sale.page)).await.assert_text("You are number 4 in line").assert_text("Sold out");
}

#[tokio::test]
async fn invitations_and_blocks_decide_who_may_buy_or_be_served() {
    let app = TestApp::new().await;
    let (sale, owner) = (app.create_sale(1, json!({ "invite_only": true })).await, app.create_owner().await);
    let shoppers = app
        .create_shoppers_with_emails(
            &["ann+x@example.com", "bo@example.com", "cy@mail.spam.example", "di@example.com"].map(String::from),
        )
        .await;
    let [ann, bo, cy, di] = shoppers.as_slice() else { unreachable!() };
    let list = [("do", "invite"), ("emails", "Ann@example.com,\r\ncy@mail.spam.example di@example.com")];
    owner
        .follow_redirect(owner.submit_form(&format!("/admin{}/crowd", sale.page), &list).await)
        .await
        .assert_text("Invite list: 3");
    assert_eq!(
        (sale.reserve(bo, 1).await.get_outcome(), sale.join_waitlist(bo, 1).await.get_outcome()),
        ("not_invited", "not_invited")
    );
    let order = sale.reserve(ann, 1).await.assert_status(201);
    sale.join_waitlist(cy, 1).await.assert_status(201);
    sale.join_waitlist(di, 1).await.assert_status(201);

    owner.submit_form("/admin/blocked", &[("pattern", "@Spam.example")]).await.get_redirect_location();
    assert_eq!(sale.reserve(cy, 1).await.get_outcome(), "blocked");
    app.anonymous
        .submit_form("/sign-in", &[("email", "new@spam.example")])
        .await
        .assert_status(422)
        .assert_text("blocked");
    ann.post_order_action(&order, "cancel").await.assert_status(200);
    assert!(sale.get_position(di).await["order_id"].is_string());
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn shoppers_who_share_an_address_can_be_cancelled_together() {
    let app = TestApp::new().await;
    let (sale, owner, shoppers) =
        (app.create_sale(1, json!({})).await, app.create_owner().await, app.create_shoppers(3).await);
    for (shopper, street) in shoppers.iter().zip(["Main St. 5", "MAIN ST 5", "Side Road 1"]) {
        shopper
            .submit_form("/address", &[("name", "A"), ("street", street), ("city", "Leeds"), ("country", "GB")])
            .await
            .get_redirect_location();
    }
    sale.reserve(&shoppers[0], 1).await.assert_status(201);
    sale.join_waitlist(&shoppers[1], 1).await.assert_status(201);
    sale.join_waitlist(&shoppers[2], 1).await.assert_status(201);

    let path = format!("/admin{}/crowd", sale.page);
    let page = owner.get(&path).await;
    assert_eq!(page.assert_text("held order").assert_text("in line").select(".member").len(), 2);
    owner
        .submit_form(&path, &[("do", "cancel_all"), ("all", &page.get_form_fields()["all"])])
        .await
        .get_redirect_location();
    assert_eq!(
        app.run_sql("SELECT CONCAT(state, ' ', IFNULL(entry_number, 0)) FROM orders ORDER BY number").await,
        ["cancelled 0", "held 2"]
    );
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn waitlist_is_served_at_a_rescheduled_start() {
    let app = TestApp::new().await;
    let sale = app.create_sale(0, json!({})).await;
    sale.join_waitlist(&app.create_shopper("ann@example.com").await, 1).await.assert_status(201);
    app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(1800) })).await.assert_status(200);
    sale.add_stock(&app.merchant, 1).await.assert_status(200);
    app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(2) })).await.assert_status(200);
    app.wait_until_stock(&sale, [0, 1, 0]).await;
    app.assert_audit_passes().await;
}
