//! Public pages: caching, escaping of user input, CSRF protection and the content security policy.

use reqwest::Method;

use crate::support::*;

const SPECIAL_CHARACTERS: &str = "Zoë's 跑鞋 👟 St. 1 & <script>alert(1)</script></textarea></title>\"\\'; --";

#[tokio::test]
async fn cacheable_responses_contain_no_personal_data() {
    let app = TestApp::new().await;
    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    let order = sale.reserve(&ann, 1).await.assert_status(201);
    for path in ["/", &sale.page] {
        let signed_in_page = ann.get(path).await.assert_status(200);
        assert!(
            signed_in_page.header("cache-control").starts_with("public")
                && signed_in_page.header("set-cookie").is_empty()
                && !signed_in_page.text.contains("ann@")
        );
        assert_eq!(signed_in_page.text, app.anonymous.get(path).await.text);
    }
    let personal = [
        ann.get("/orders").await,
        ann.get(&format!("/orders/{}", order.id())).await,
        ann.get(&format!("/api/v1/orders/{}", order.id())).await,
        ann.post("/fn/visitor", json!({ "sale_id": sale.id })).await,
        order,
    ];
    for response in personal {
        assert!(response.text.contains("ann@example.com"), "{}", response.text);
        assert_eq!(response.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn a_cached_page_holds_no_countdown_and_the_time_comes_uncached() {
    let app = TestApp::new().await;
    let sale = app.create_sale(5, json!({ "start_time": format_time_in(500) })).await;
    assert_eq!(app.anonymous.get(&sale.page).await.select(".countdown b"), ["––"; 4]);
    let before = jiff::Timestamp::now().as_millisecond();
    let time = app.anonymous.post("/fn/time", json!({})).await.assert_status(200);
    assert!((before - 500..jiff::Timestamp::now().as_millisecond() + 500).contains(&time.json.as_i64().unwrap()));
    assert_eq!(time.header("cache-control"), "no-store");
}

#[tokio::test]
async fn user_text_round_trips_and_is_escaped() {
    let app = TestApp::new().await;
    let description = format!("**Bold** {SPECIAL_CHARACTERS}\n\n[link](javascript:alert(1))");
    let variants =
        json!([{ "name": SPECIAL_CHARACTERS, "price": 1, "stock": 5 }, { "name": "B", "price": 1, "stock": 5 }]);
    let sale = app
        .create_sale(0, json!({ "name": SPECIAL_CHARACTERS, "description": description, "variants": variants }))
        .await;
    let (owner, ann) = (app.create_owner().await, app.create_shopper("o'brien&co@example.com").await);
    let order = sale.reserve(&ann, 1).await.assert_status(201);
    assert_eq!(app.merchant.get(&sale.api).await.json["name"], SPECIAL_CHARACTERS);

    let admin = format!("/admin{}", sale.page);
    for (caller, path) in [
        (&ann, "/"),
        (&ann, &sale.page),
        (&ann, "/orders"),
        (&ann, &format!("/orders/{}", order.id())),
        (&owner, "/admin"),
        (&owner, &admin),
    ] {
        let page = caller.get(path).await.assert_status(200);
        assert!(
            page.assert_text(SPECIAL_CHARACTERS).select("script").iter().all(|script| !script.contains("alert")),
            "{path}"
        );
    }
    let page = ann.get(&sale.page).await;
    assert_eq!(
        (page.select(".prose strong"), page.select_attributes(".prose a", "href")),
        (vec!["Bold".to_owned()], vec![String::new()])
    );
    assert_eq!(page.select_attributes("meta[property='og:title']", "content"), [SPECIAL_CHARACTERS]);
    assert_eq!(page.select("title"), [format!("{SPECIAL_CHARACTERS} · Doorbuster")]);
    let fields = owner.get(&format!("{admin}/edit")).await.get_form_fields();
    assert_eq!((&fields["description"], fields["variants[0].name"].as_str()), (&description, SPECIAL_CHARACTERS));
}

#[tokio::test]
async fn the_calendar_entry_has_the_opening() {
    let app = TestApp::new().await;
    let times = json!({ "name": "A, b; END:VEVENT", "start_time": "2040-03-01T11:00:00+01:00", "end_time": "2040-03-02T10:00:00Z" });
    let sale = app.create_sale(5, times).await;
    let calendar = app.anonymous.get(&format!("{}/calendar.ics", sale.page)).await.assert_status(200).text;
    assert!(
        calendar.contains("\r\nDTSTART:20400301T100000Z\r\n") && calendar.contains(r"SUMMARY:A\, b\;"),
        "{calendar}"
    );
    assert_eq!(calendar.lines().filter(|line| line.starts_with("END:VEVENT")).count(), 1);
}

#[tokio::test]
async fn live_feed_reports_a_reservation_on_another_process() {
    let app = TestApp::new().await;
    let (second, sale) = (app.start_server(&[]).await, app.create_sale(5, json!({})).await);
    let mut feed = second.anonymous.request(Method::GET, &format!("{}/live", sale.page)).send().await.unwrap();
    let mut next_available = async || {
        let event: Value =
            serde_json::from_slice(feed.chunk().await.unwrap().unwrap().strip_prefix(b"data: ").unwrap()).unwrap();
        event["variants"][0]["stock"]["available"].clone()
    };
    assert_eq!(next_available().await, 5);
    sale.reserve(&app.create_shoppers(1).await[0], 1).await.assert_status(201);
    assert_eq!(next_available().await, 4);
}

#[tokio::test]
async fn another_site_cannot_post_with_someones_cookies() {
    let app = TestApp::new().await;
    let (sale, owner) = (app.create_sale(5, json!({})).await, app.create_owner().await);
    let cookie = format!("doorbuster_shopper={}", app.create_shopper("ann@example.com").await.bearer.unwrap());
    let request_body = json!({ "sale_id": sale.id, "variant_id": sale.variants[0], "quantity": 1, "key": "key" });
    for (name, value) in
        [("origin", "https://other.example"), ("sec-fetch-site", "cross-site"), ("sec-fetch-site", "same-site")]
    {
        for path in ["/fn/buy", &format!("/seckill/order/{}", sale.id), &format!("{}/buy", sale.page)] {
            TestResponse::send(
                app.anonymous
                    .request(Method::POST, path)
                    .header("cookie", &cookie)
                    .header(name, value)
                    .json(&request_body),
            )
            .await
            .assert_status(403);
        }
        TestResponse::send(
            owner.request(Method::POST, &format!("/admin{}/pause", sale.page)).header(name, value).form(&[("a", "b")]),
        )
        .await
        .assert_status(403);
    }
    assert_eq!(app.get_stock(&sale).await, [5, 0, 0]);
    let own =
        app.anonymous.request(Method::POST, "/fn/buy").header("cookie", &cookie).header("origin", &app.anonymous.base);
    assert!(TestResponse::send(own.json(&request_body)).await.assert_status(200).json["order"].is_string());
}

#[tokio::test]
async fn pages_carry_a_strict_policy_and_errors_show_no_internals() {
    let app = TestApp::new().await;
    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    let policy = app.anonymous.get(&sale.page).await.header("content-security-policy").to_owned();
    assert!(
        policy.contains("default-src 'self'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("'unsafe-")
    );
    for path in ["/nowhere", "/sales/999", "/sales/x", "/demo/mailbox"] {
        app.anonymous.get(path).await.assert_status(404).assert_text("There is nothing at this address");
    }
    app.anonymous.post("/fn/buy", json!({ "sale_id": [] })).await.assert_status(400);
    app.anonymous.post("/fn/buy", json!("x".repeat(5000))).await.assert_status(413);

    app.run_sql("RENAME TABLE orders TO mislaid").await;
    for response in [ann.get("/orders").await, sale.reserve(&ann, 1).await] {
        let text = response.assert_status(500).text;
        assert!(
            text.contains("Something went wrong on our side") && !text.contains("Table") && !text.contains("test_"),
            "{text}"
        );
    }
}
