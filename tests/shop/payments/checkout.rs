//! The checkout, without a provider.

use super::*;

#[tokio::test]
async fn checkout_uses_saved_address_and_price_at_reservation() {
    let app = TestApp::new().await;
    let terms =
        json!({ "test_mode": true, "delivery": "ship", "countries": ["DE", "AT"], "shipping": 500, "tax_rate": "19" });
    let (sale, ann) = (app.create_sale(2, terms).await, app.create_shopper("ann@example.com").await);
    ann.submit_form("/address", &ADDRESS).await.get_redirect_location();
    let hold = HeldOrder::create(&app, &sale, "ann").await;
    app.merchant
        .patch(&sale.api, json!({ "shipping": 900, "variants": [{ "id": sale.variants[0], "price": 9900 }] }))
        .await
        .assert_status(200);

    let fields = hold.get_page().await.assert_text("no money moves").get_form_fields();
    hold.submit_checkout(
        "test",
        &fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect::<Vec<_>>(),
    )
    .await
    .get_redirect_location();
    let order = hold.get_json(&app).await;
    assert_eq!(
        [&order["state"], &order["total"], &order["tax"], &order["address"]["name"]],
        [&json!("paid"), &json!(9400), &json!(1501), &json!(ADDRESS[0].1)]
    );
    let receipt = app.smtp.take_email(&hold.email, "Your receipt").await;
    for text in ["€94.00", "Includes 19% tax", "€15.01", ADDRESS[0].1, "01234"] {
        assert!(receipt.text.contains(text) && receipt.html.contains(text), "{text}: {receipt:?}");
    }
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn checkout_validation_error_keeps_the_hold() {
    let app = TestApp::new().await;
    let hold = HeldOrder::create(
        &app,
        &app.create_sale(1, json!({ "test_mode": true, "delivery": "ship", "countries": ["AT"] })).await,
        "ann",
    )
    .await;
    let before = hold.get_json(&app).await;
    let rejected = hold.submit_checkout("test", &ADDRESS).await.assert_status(422);
    assert_eq!(rejected.assert_text("does not ship to that country").get_form_fields()["street"], ADDRESS[1].1);
    assert_eq!(hold.get_json(&app).await, before);
}

#[tokio::test]
async fn test_payment_requires_test_mode_and_free_orders_need_no_payment() {
    let app = TestApp::new().await;
    let hold = HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "ann").await;
    for button in ["test", "free", "by_hand", "pay_later", "stripe"] {
        hold.submit_checkout(button, &[]).await.assert_status(422);
    }
    assert_eq!(hold.get_json(&app).await["state"], "held");

    let free = json!([{ "price": 0, "stock": 1 }]);
    assert_eq!(
        HeldOrder::create(&app, &app.create_sale(1, json!({ "variants": free })).await, "ann")
            .await
            .get_json(&app)
            .await["state"],
        "paid"
    );
    let picked_up =
        HeldOrder::create(&app, &app.create_sale(1, json!({ "variants": free, "delivery": "pickup" })).await, "ann")
            .await;
    picked_up.submit_checkout("free", &[("name", "Ann")]).await.get_redirect_location();
    assert_eq!(picked_up.get_json(&app).await["state"], "paid");
}

#[tokio::test]
async fn bank_transfer_gets_a_reference_and_extends_the_deadline_once() {
    let app = TestApp::new().await;
    let sale =
        app.create_sale(1, json!({ "pay_later": { "instructions": "IBAN DE00 1234", "seconds": 86_400 } })).await;
    let (hold, owner) = (HeldOrder::create(&app, &sale, "ann").await, app.create_owner().await);
    for _ in 0..2 {
        hold.submit_checkout("pay_later", &[]).await.get_redirect_location();
        let order = hold.get_json(&app).await;
        assert_eq!(parse_time(&order["expires_at"]).duration_since(parse_time(&order["created_at"])).as_secs(), 86_400);
    }
    let reference = hold.get_page().await.assert_text("IBAN DE00 1234").select(".highlight").concat();
    assert!(app.smtp.take_email(&hold.email, "How to pay").await.text.contains(&reference));

    let reformatted_reference = format!("{}+{}", &reference[..5], &reference[5..]).to_lowercase();
    owner.get(&format!("/admin/orders?q={reformatted_reference}")).await.assert_text(&hold.email);
    owner.submit_form(&hold.get_admin_path("/mark-paid"), &[]).await.get_redirect_location();
    app.smtp.take_email(&hold.email, "Your receipt").await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn saving_addresses_keeps_risk_signal_rows_bounded() {
    let app = TestApp::new().await;
    let ann = app.create_shopper("ann@example.com").await;
    let existing_rows: Vec<String> = (0..200).map(|digest| format!("(1, {digest}, ''), (2, {digest}, '')")).collect();
    app.run_sql(&format!("INSERT INTO traits VALUES {}", existing_rows.join(","))).await;
    ann.submit_form("/address", &ADDRESS).await.get_redirect_location();
    assert!((1..=2).contains(&app.query_i64("SELECT COUNT(*) FROM traits WHERE shopper_id = 1").await));
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM traits WHERE shopper_id = 2").await, 200);
}
