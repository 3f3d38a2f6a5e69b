//! Names that API clients, cached pages, scripts and dashboards depend on.

use doorbuster::local_servers::free_port;
use reqwest::Method;

use super::{format_1::RECORDING, observations::*};
use crate::support::{
    test_app::{OWNER, PASSWORD},
    *,
};

/// Adds each value of `expected` that `actual` lacks or has changed to `differences`. `actual` may have more fields.
fn collect_differences(path: &str, expected: &Value, actual: &Value, differences: &mut Vec<String>) {
    match expected {
        Value::Object(fields) if actual.is_object() => {
            for (name, value) in fields {
                collect_differences(&format!("{path} {name}"), value, &actual[name], differences);
            }
        }
        _ if expected != actual => differences.push(format!("{path}: expected {expected}, found {actual}")),
        _ => {}
    }
}

#[tokio::test]
async fn openapi_document_keeps_its_paths_operations_and_schemas() {
    let mut differences = Vec::new();
    collect_differences("openapi", &RECORDING.openapi, &read_openapi(&TestApp::new().await).await, &mut differences);
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn command_line_keeps_its_commands_flags_and_environment_variables() {
    let actual = read_command_line();
    for (command, expected) in &RECORDING.command_line {
        let names = actual.get(command).unwrap_or_else(|| panic!("{command} is missing"));
        assert!(expected.is_subset(names), "{command} lacks {:?}", expected.difference(names).collect::<Vec<_>>());
    }
}

/// Covers the codes that the tests of their features check by status only.
#[tokio::test]
async fn problem_documents_keep_their_codes() {
    let app = TestApp::new().await;
    let (sale, ann) = (app.create_sale(5, json!({})).await, app.create_shopper("ann@example.com").await);
    let order = sale.reserve(&ann, 1).await.assert_status(201);
    let check = |response: TestResponse, status: u16, code: &str| {
        assert_eq!((response.status, response.get_outcome()), (status, code));
        let problem = &response.json;
        assert!(
            problem["status"] == status && problem["title"].is_string() && problem["detail"].is_string(),
            "{problem}"
        );
    };

    let invalid = ann.post(&format!("{}/reservations", sale.api), json!({})).await;
    assert!(invalid.json["errors"][0]["message"].is_string());
    check(invalid, 422, "invalid");
    check(TestResponse::send(app.merchant.request(Method::POST, "/api/v1/sales").body("{")).await, 400, "unreadable");
    check(app.anonymous.get("/api/v1/orders").await, 401, "unauthorized");
    check(ann.post_order_action(&order, "mark-paid").await, 403, "forbidden");
    check(app.merchant.get("/api/v1/sales/999").await, 404, "not_found");
    check(app.merchant.post_order_action(&order, "refund").await, 409, "not_paid");
    check(app.merchant.post_order_action(&order, "ship").await, 409, "not_paid");
    app.merchant.post_order_action(&order, "mark-paid").await.assert_status(200);
    check(ann.post_order_action(&order, "cancel").await, 409, "not_held");

    let responses = sale.reserve_concurrently(&vec![ann; 400], &[&app.anonymous]).await;
    check(responses.into_iter().find(|response| response.status == 429).unwrap(), 429, "rate_limited");
    app.run_sql("RENAME TABLE orders TO renamed_orders").await;
    check(app.merchant.get("/api/v1/orders").await, 500, "internal");
}

#[tokio::test]
async fn server_functions_keep_their_paths_and_json() {
    let app = TestApp::new().await;
    let sale = app.create_sale(1, json!({ "delivery": "ship" })).await;
    let (ann, bob) = (app.create_shopper("ann@example.com").await, app.create_shopper("bob@example.com").await);
    let call = async |caller: &Client, function: &str, quantity: i64| {
        let mut arguments = json!({ "sale_id": sale.id });
        if function != "visitor" {
            (arguments["variant_id"], arguments["quantity"]) = (json!(sale.variants[0]), json!(quantity));
        }
        if function == "buy" {
            arguments["key"] = json!("key");
        }
        caller.post(&format!("/fn/{function}"), arguments).await.assert_status(200).json
    };

    assert_eq!(call(&app.anonymous, "visitor", 0).await, "stranger");
    assert_eq!(call(&app.anonymous, "buy", 1).await, "sign_in");
    assert!(call(&ann, "buy", 0).await["invalid"].is_string());
    let order_id = format!("{}-1", sale.id);
    assert_eq!(call(&ann, "buy", 1).await, json!({ "order": order_id }));
    assert_eq!(call(&bob, "buy", 1).await, json!({ "refused": "all_held" }));
    assert_eq!(call(&bob, "join", 1).await, "in_line");

    let deadline = parse_time(&app.list_orders(&sale).await[0]["expires_at"]).as_millisecond();
    let order = json!({ "id": order_id, "deadline": deadline });
    assert_eq!(
        call(&ann, "visitor", 0).await,
        json!({ "known": { "email": "ann@example.com", "units_taken": 1, "order": order, "place": null, "lacks_address": true } })
    );
    assert_eq!(
        call(&bob, "visitor", 0).await["known"]["place"],
        json!({
            "ticket": sale.get_position(&bob).await["ticket"], "variant": sale.variants[0], "quantity": 1, "rank": [0, 1],
            "queue": { "waiting": 1, "served": 0, "dropped": 0, "next_turn": 0 },
        })
    );
}

#[tokio::test]
async fn live_event_keeps_its_json() {
    let app = TestApp::new().await;
    let sale =
        app.create_sale(5, json!({ "start_time": "2040-01-01T00:00:00Z", "end_time": "2040-01-02T00:00:00Z" })).await;
    let mut feed = app.anonymous.request(Method::GET, &format!("{}/live", sale.page)).send().await.unwrap();
    let event: Value =
        serde_json::from_slice(feed.chunk().await.unwrap().unwrap().strip_prefix(b"data: ").unwrap()).unwrap();
    let variant = json!({
        "id": sale.variants[0], "name": "42", "price": "€89.00", "usual_price": null,
        "stock": { "available": 5, "held": 0, "sold": 0 },
        "queue": { "waiting": 0, "served": 0, "dropped": 0, "next_turn": 0 },
    });
    let expected = json!({
        "id": sale.id, "limit_per_shopper": 1, "mode": "rush", "awaits_draw": false, "notice": "", "variants": [variant],
        "window": { "start_time": 2_208_988_800_000_i64, "end_time": 2_209_075_200_000_i64, "paused": false },
    });
    assert_eq!(event, expected);
}

#[tokio::test]
async fn cookies_keep_their_names() {
    let app = TestApp::new().await;
    let (sale, browser) = (app.create_sale(1, json!({})).await, app.create_owner().await);
    let staff = browser.submit_form("/admin/sign-in", &[("email", OWNER), ("password", PASSWORD)]).await;

    let code_form = browser.submit_form("/sign-in", &[("email", "ann@example.com")]).await.get_form_fields();
    let code = app.smtp.take_email("ann@example.com", "sign-in code").await.subject[..8].to_owned();
    let shopper =
        browser.submit_form("/sign-in/code", &[("challenge", &code_form["challenge"]), ("code", &code)]).await;
    let order_page = browser.get(&format!("/orders/{}", sale.reserve(&browser, 1).await.assert_status(201).id())).await;
    assert_eq!(
        [&staff, &shopper, &order_page].map(|response| response.get_cookie().split('=').next().unwrap()),
        ["doorbuster_staff", "doorbuster_shopper", "doorbuster_round"]
    );
}

#[tokio::test]
async fn metrics_keep_their_names_types_and_labels() {
    let address = format!("127.0.0.1:{}", free_port().unwrap());
    let (app, prometheus) =
        (TestApp::with(&[("DOORBUSTER_METRICS_LISTEN", &address)]).await, Client::new(&format!("http://{address}")));
    let (sale, shoppers) = (app.create_sale(1, json!({})).await, app.create_shoppers(2).await);
    sale.reserve(&shoppers[0], 1).await.assert_status(201);
    sale.reserve(&shoppers[1], 1).await.assert_status(409);
    sale.join_waitlist(&shoppers[1], 1).await.assert_status(201);

    let samples =
        ["won", "all_held", "joined"].map(|outcome| format!("doorbuster_answers_total{{outcome=\"{outcome}\"}} 1"));
    let types = [
        "answers counter",
        "batch_size histogram",
        "batch_seconds histogram",
        "mysql_up gauge",
        "redis_up gauge",
        "watchers gauge",
        "outbox_due gauge",
        "outbox_failing gauge",
    ];
    for expected in samples.into_iter().chain(types.map(|metric| format!("# TYPE doorbuster_{metric}"))) {
        wait_until(&expected, async || prometheus.get("/metrics").await.text.lines().any(|line| line == expected))
            .await;
    }
}
