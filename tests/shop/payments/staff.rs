//! Order management by staff.

use super::*;

async fn create_paid_order(app: &TestApp, sale: &Sale, name: &str) -> HeldOrder {
    let hold = HeldOrder::create(app, sale, name).await;
    hold.submit_checkout("test", &ADDRESS).await.get_redirect_location();
    hold
}

#[tokio::test]
async fn staff_find_correct_ship_and_refund_an_order() {
    let app = TestApp::new().await;
    let (sale, owner) =
        (app.create_sale(3, json!({ "test_mode": true, "delivery": "ship" })).await, app.create_owner().await);
    let (ann, bo, unpaid) = (
        create_paid_order(&app, &sale, "ann").await,
        create_paid_order(&app, &sale, "bo").await,
        HeldOrder::create(&app, &sale, "cy").await,
    );
    owner
        .submit_form(
            &ann.get_admin_path("/address"),
            &[("name", "Ann Müller"), ("street", "Weg 1"), ("city", "Wien"), ("country", "AT")],
        )
        .await
        .get_redirect_location();
    for text in ["ANN@example.com", "ann", "muller", &ann.id] {
        assert_eq!(owner.get(&format!("/admin/orders?q={text}")).await.select("tbody a"), [ann.id.as_str()], "{text}");
    }
    let held = owner.get("/admin/orders?state=held").await;
    assert_eq!(held.select("tbody a"), [unpaid.id.as_str()]);
    assert_eq!(held.get_form_fields()["state"], "held");
    owner.get("/admin/orders?q=%25").await.assert_text("No orders here");

    let (selection_field, tracking) =
        (|hold: &HeldOrder| format!("pick[{}]", hold.id), format!("tracking[{}]", ann.id));
    owner
        .submit_form(
            "/admin/orders",
            &[("do", "ship"), (&selection_field(&ann), "on"), (&selection_field(&unpaid), "on")],
        )
        .await
        .assert_status(409)
        .assert_text("nothing was marked shipped");
    owner
        .submit_form(
            "/admin/orders",
            &[("do", "ship"), (&selection_field(&ann), "on"), (&selection_field(&bo), "on"), (&tracking, "00123")],
        )
        .await
        .assert_text("shipped: 2");
    assert!(app.smtp.take_email(&ann.email, "has been shipped").await.text.contains("00123"));
    owner
        .submit_form(
            "/admin/orders",
            &[("do", "cancel"), (&selection_field(&bo), "on"), (&selection_field(&unpaid), "on")],
        )
        .await
        .assert_text("cancelled: 1");
    app.smtp.take_email(&unpaid.email, "was cancelled").await;

    for _ in 0..2 {
        owner
            .submit_form(&ann.get_admin_path("/refund"), &[("amount", "8,20"), ("key", "one form")])
            .await
            .get_redirect_location();
    }
    assert_eq!(ann.get_json(&app).await["refunded"], 820);
    owner
        .submit_form(&ann.get_admin_path("/refund"), &[("amount", "81")])
        .await
        .assert_status(422)
        .assert_text("€80.80");
    owner.submit_form(&ann.get_admin_path("/refund"), &[("restock", "on")]).await.get_redirect_location();
    assert_eq!(bo.post_action(&app, "refund", json!({ "restock": false })).await.json["state"], "refunded");
    assert_eq!(app.get_stock(&sale).await, [2, 0, 1]);
    let history = owner.get(&ann.get_admin_path("")).await.select("[aria-label=History] td:last-child");
    let expected = [
        "Reserved",
        "Made a test payment: €89.00",
        "Corrected the address",
        "Marked shipped",
        "Refunded €8.20",
        "Refunded €80.80",
        "Put the units back on sale",
    ];
    assert_eq!(history, expected);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn erasing_a_shopper_removes_personal_data_and_keeps_orders() {
    let app = TestApp::new().await;
    let (sale, owner) =
        (app.create_sale(2, json!({ "test_mode": true, "delivery": "ship" })).await, app.create_owner().await);
    let hold = create_paid_order(&app, &sale, "zebedee").await;
    app.anonymous.submit_form("/sign-in", &[("email", &hold.email)]).await.assert_status(200);
    HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "zebedee").await;
    owner.submit_form(&hold.get_admin_path("/erase"), &[]).await.get_redirect_location();

    let columns = "SELECT CONCAT('SELECT `', column_name, '` FROM ', table_name, ' WHERE `', column_name, '` IS NOT NULL') FROM information_schema.columns \
                   WHERE table_schema = DATABASE() AND character_set_name IS NOT NULL";
    let stored = app.run_sql(&app.run_sql(columns).await.join(";")).await.concat();
    assert!(stored.contains("Trail Runner"));
    for personal in ["zebedee", "Brien", "Rue du", "1234567"] {
        assert!(!stored.contains(personal), "{personal}");
    }
    hold.shopper.get(&format!("/api/v1/orders/{}", hold.id)).await.assert_status(401);
    let order = hold.get_json(&app).await;
    assert_eq!([&order["state"], &order["total"], &order["email"]], [&json!("paid"), &json!(8900), &json!("")]);
    assert_eq!(sale.reserve(&app.create_shopper(&hold.email).await, 1).await.get_outcome(), "limit_reached");
    app.assert_audit_passes().await;
}
