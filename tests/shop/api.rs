//! The JSON API and the seckill routes.

use reqwest::Method;

use crate::support::{test_app::build_sale_body, *};

#[tokio::test]
async fn created_sale_round_trips() {
    let app = TestApp::new().await;
    let body = build_sale_body(
        10_000_000,
        json!({ "start_time": "2040-03-01T10:00:00Z", "end_time": "2040-03-01T11:00:00Z" }),
    );
    let created = app.merchant.post("/api/v1/sales", body.clone()).await.assert_status(201).json;
    assert!(
        body.as_object().unwrap().iter().all(|(field, sent)| field == "variants" || created[field] == *sent),
        "{created}"
    );
    assert_eq!((&created["state"], &created["variants"][0]["available"]), (&json!("upcoming"), &json!(10_000_000)));
    assert_eq!(app.anonymous.get(&Sale::from_json(&created).api).await.json, created);
}

#[tokio::test]
async fn invalid_input_names_its_field_and_writes_nothing() {
    let app = TestApp::new().await;
    let variant = |changes: Value| json!({ "variants": [changes] });
    let cases = [
        ("name", json!({ "name": " \u{200b}" })),
        ("name", json!({ "name": "two\r\nlines" })),
        ("name", json!({ "name": "x".repeat(201) })),
        ("currency", json!({ "currency": "EURO" })),
        ("mode", json!({ "mode": "auction" })),
        ("start_time", json!({ "start_time": "2040-03-01 10:00" })),
        ("start_time", json!({ "start_time": null })),
        ("end_time", json!({ "end_time": format_time_in(-100) })),
        ("hold_seconds", json!({ "hold_seconds": 1 })),
        ("hold_seconds", json!({ "hold_seconds": i64::MAX })),
        ("limit_per_shopper", json!({ "limit_per_shopper": 0 })),
        ("limit", json!({ "limit": 2 })),
        ("variants", json!({ "variants": [] })),
        ("variants[0].price", variant(json!({ "price": 8.2, "stock": 1 }))),
        ("variants[0].price", variant(json!({ "price": -1, "stock": 1 }))),
        ("variants[0].stock", variant(json!({ "price": 1 }))),
        ("variants[0].stock", variant(json!({ "price": 1, "stock": 10_000_001 }))),
    ];
    for (field, changes) in cases {
        let response = app.merchant.post("/api/v1/sales", build_sale_body(1, changes)).await.assert_status(422);
        assert_eq!(
            (response.json["errors"][0]["field"].as_str(), response.header("content-type")),
            (Some(field), "application/problem+json")
        );
    }
    TestResponse::send(app.merchant.request(Method::POST, "/api/v1/sales").body("{")).await.assert_status(400);
    assert_eq!(
        app.merchant.post("/api/v1/sales", json!("x".repeat(2_100_000))).await.assert_status(413).get_outcome(),
        "too_large"
    );
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM sales").await, 0);

    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    for (field, request_body) in [
        ("quantity", json!({ "variant_id": sale.variants[0], "quantity": -1 })),
        ("variant_id", json!({ "variant_id": "99" })),
        ("variant_id", json!({})),
    ] {
        assert_eq!(
            ann.post(&format!("{}/reservations", sale.api), request_body).await.assert_status(422).json["errors"][0]["field"],
            field
        );
    }
    for delta in [i64::MAX, 10_000_000] {
        sale.add_stock(&app.merchant, delta).await.assert_status(422);
    }
    sale.add_stock(&app.merchant, i64::MIN).await.assert_status(409);
}

#[tokio::test]
async fn patch_changes_only_named_fields_and_never_stock_or_order_prices() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(5, json!({ "limit_per_shopper": 3 })).await, app.create_shoppers(2).await);
    let order = sale.reserve(&shoppers[0], 3).await.assert_status(201);
    let variants = json!([{ "id": sale.variants[0], "price": 100 }, { "name": "43", "price": 200, "stock": 1 }]);
    let changed = app
        .merchant
        .patch(&sale.api, json!({ "limit_per_shopper": 1, "variants": variants }))
        .await
        .assert_status(200)
        .json;
    assert_eq!((&changed["name"], app.get_stock(&sale).await), (&json!("Trail Runner"), [3, 3, 0]));
    assert_eq!(shoppers[0].get(&format!("/api/v1/orders/{}", order.id())).await.json["total"], 26_700);
    assert_eq!(
        TestResponse::send(Sale::from_json(&changed).build_reservation(&shoppers[1], 1, 1)).await.json["total"],
        200
    );

    for rejected in [
        json!({ "variants": [{ "id": sale.variants[0], "stock": 9 }] }),
        json!({ "stock": 9 }),
        json!({ "variants": vec![json!({ "id": sale.variants[0] }); 501] }),
        json!({ "currency": "JPY" }),
    ] {
        app.merchant.patch(&sale.api, rejected).await.assert_status(422);
    }
    let rejected =
        app.merchant.patch(&sale.api, json!({ "variants": [{ "name": "44", "price": -1, "stock": 1 }] })).await;
    assert_eq!(rejected.json["errors"][0]["field"], "variants[0].price");
    assert_eq!(app.merchant.post(&sale.api, json!({})).await.assert_status(405).get_outcome(), "wrong_method");
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn drafts_and_orders_are_seen_only_by_those_they_belong_to() {
    let app = TestApp::new().await;
    let (draft, sale) = (app.create_sale(5, json!({ "published": false })).await, app.create_sale(5, json!({})).await);
    let [ann, bob] = app.create_shoppers(2).await.try_into().ok().unwrap();
    app.merchant.get(&draft.api).await.assert_status(200);
    for response in [app.anonymous.get(&draft.api).await, ann.get(&draft.api).await, draft.reserve(&ann, 1).await] {
        response.assert_status(404);
    }
    let order = sale.reserve(&ann, 1).await.assert_status(201);
    bob.get(&format!("/api/v1/orders/{}", order.id())).await.assert_status(404);
    bob.post_order_action(&order, "cancel").await.assert_status(404);
    ann.post_order_action(&order, "mark-paid").await.assert_status(403);
    for forged in [app.anonymous.clone(), ann.with_token("key.0"), ann.with_token("AAAA")] {
        forged.get("/api/v1/orders").await.assert_status(401);
    }
    app.merchant.post_order_action(&order, "mark-paid").await.assert_status(200);
    ann.post_order_action(&order, "cancel").await.assert_status(409);
    let stored = app.run_sql("SELECT HEX(key_hash) FROM api_keys").await;
    assert_eq!(
        stored,
        [hex::encode_upper(<sha2::Sha256 as sha2::Digest>::digest(app.merchant.bearer.as_ref().unwrap()))]
    );
}

#[tokio::test]
async fn tokens_come_in_order_and_letter_case_is_one_account() {
    let app = TestApp::new().await;
    let shoppers = app
        .create_shoppers_with_emails(
            &["zoe@example.com", "Ann@example.com", "ann@EXAMPLE.com", "zoë@example.com"].map(str::to_owned),
        )
        .await;
    for (shopper, email) in
        shoppers.iter().zip(["zoe@example.com", "Ann@example.com", "Ann@example.com", "zoë@example.com"])
    {
        shopper.get("/orders").await.assert_text(email);
    }
    let tokens = async |emails: Value| app.merchant.post("/api/v1/shopper-tokens", json!({ "emails": emails })).await;
    assert_eq!(
        tokens(json!(["new@example.com", "nonsense"])).await.assert_status(422).json["errors"][0]["field"],
        "emails[1]"
    );
    tokens(json!(vec!["new@example.com"; 1001])).await.assert_status(422);
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM shoppers").await, 3);
}

#[tokio::test]
async fn rate_limit_applies_per_shopper() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(5, json!({})).await, app.create_shoppers(2).await);
    let responses = sale.reserve_concurrently(&vec![shoppers[0].clone(); 400], &[&app.anonymous]).await;
    assert_eq!(responses.iter().find(|response| response.status == 429).unwrap().header("retry-after"), "1");
    sale.reserve(&shoppers[1], 1).await.assert_status(201);
}

#[tokio::test]
async fn seckill_routes_respond_with_their_envelope() {
    let app = TestApp::new().await;
    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    let goods = app.anonymous.get(&format!("/seckill/goods/{}", sale.id)).await.assert_status(200).json;
    assert_eq!(
        json!([goods["code"], goods["data"]["goods_name"], goods["data"]["goods_count"]]),
        json!([200, "Trail Runner", 5])
    );
    let order = async |caller: &Client| {
        TestResponse::send(caller.request(Method::POST, &format!("/seckill/order/{}", sale.id)))
            .await
            .assert_status(200)
            .json
    };
    assert_eq!(order(&ann).await["data"]["state"], "held");
    for (caller, reason) in [(&ann, "limit"), (&app.anonymous, "Sign in")] {
        let rejected = order(caller).await;
        assert!(rejected["code"] == 400 && get_string(&rejected["msg"]).contains(reason), "{rejected}");
    }
}

#[tokio::test]
async fn the_reference_describes_reservations() {
    let app = TestApp::new().await;
    let reference = app.anonymous.get("/api/v1/openapi.json").await.assert_status(200).json;
    assert!(reference["paths"]["/api/v1/sales/{id}/reservations"]["post"]["responses"]["201"].is_object());
}
