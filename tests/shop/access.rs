//! Authorization. Every route and server function has a rule in `TABLE`.

use std::{collections::BTreeSet, fs, path::Path};

use reqwest::multipart;

use crate::support::{test_app::PASSWORD, *};

/// Anonymous, the order's shopper, another shopper, a read-only key, a full key, and the fulfilment, manager and owner roles.
const CALLERS: &str = "-sarkFMO";

/// The authorized callers (`*` is all), the request, and its body. Each body is valid enough to reach the authorization check.
/// The id 999 does not exist. Requests that end a session come last.
const TABLE: &str = r#"
*    GET /
*    GET /healthz
*    GET /readyz
*    GET /assets/999/{file}
*    GET /theme/d33d1c
*    GET /pictures/999/small.jpg
*    GET /policies/999
*    GET /demo/mailbox?999
*    GET /sales/{id}
*    GET /sales/{id}/live
*    GET /sales/{id}/calendar.ics
*    GET /sales/{id}/draw
*    GET /sign-in
*    POST /sign-in
*    GET /sign-in/code
*    POST /sign-in/code
*    GET /sign-in/link
*    POST /sign-in/link
sa   POST /sales/{id}/buy variant_id=VARIANT&quantity=1
sa   GET /sales/{id}/line
sa   POST /sales/{id}/leave
sa   POST /sales/{id}/remind
sa   GET /address
sa   POST /address
sa   GET /orders
s    GET /orders/{id}
s    POST /orders/{id}/pay
s    GET /orders/{id}/paying
s    GET /orders/{id}/paid
s    POST /orders/{id}/cancel

*    POST /fn/time {}
sa   POST /fn/buy {"sale_id":"SALE","variant_id":"VARIANT","quantity":1,"key":"k"}
sa   POST /fn/join {"sale_id":"SALE","variant_id":"VARIANT","quantity":1}
sa   POST /fn/visitor {"sale_id":"SALE"}

*    GET /seckill/goods/{id}
sa   POST /seckill/order/{id}
*    POST /webhooks/stripe?999
*    GET /api/v1/openapi.json
*    GET /api/v1/reference
*    GET /api/v1/sales/{id}
rk   GET /api/v1/sales/DRAFT
*    GET /api/v1/sales/{id}/draw
rk   GET /api/v1/sales
k    POST /api/v1/sales {"name":"A","currency":"EUR","start_time":"2040-01-01T00:00Z","end_time":"2041-01-01T00:00Z","variants":[{"price":1,"stock":1}]}
k    PATCH /api/v1/sales/{id} {"name":"B"}
k    POST /api/v1/sales/{id}/pause
k    POST /api/v1/sales/{id}/resume
k    POST /api/v1/sales/{id}/variants/{variant_id}/stock {"delta":1}
k    POST /api/v1/sales/{id}/notice {"notice":"Hello"}
k    POST /api/v1/sales/{id}/invites {"emails":["cy@example.com"]}
k    POST /api/v1/shopper-tokens {"emails":["cy@example.com"]}
k    POST /api/v1/shopper-links {"email":"cy@example.com"}
sa   POST /api/v1/sales/{id}/reservations {"variant_id":"VARIANT"}
sa   POST /api/v1/sales/{id}/line {"variant_id":"VARIANT"}
sa   GET /api/v1/sales/{id}/line
sa   DELETE /api/v1/sales/{id}/line
rk   GET /api/v1/orders
srk  GET /api/v1/orders/{id}
sk   POST /api/v1/orders/{id}/cancel
k    POST /api/v1/orders/{id}/mark-paid
k    POST /api/v1/orders/{id}/ship {}
k    POST /api/v1/orders/{id}/refund {}

*    GET /admin/sign-in
*    POST /admin/sign-in
*    GET /admin/reset
*    POST /admin/reset
*    GET /admin/setup
*    POST /admin/setup
FMO  GET /admin
FMO  GET /admin/account
FMO  POST /admin/account
FMO  GET /admin/sales/{id}
FMO  GET /admin/sales/{id}/live
FMO  GET /admin/sales/{id}/preview
MO   GET /admin/sales/{id}/report
MO   GET /admin/sales/new
MO   POST /admin/sales/new multipart
MO   GET /admin/sales/{id}/edit
MO   POST /admin/sales/{id}/edit multipart
MO   GET /admin/sales/{id}/crowd
MO   POST /admin/sales/{id}/crowd emails=dee@example.com
MO   GET /admin/sales/{id}/rehearsal
MO   POST /admin/sales/{id}/rehearsal
MO   GET /admin/sales/{id}/rehearsal/live
MO   POST /admin/sales/{id}/publish
MO   POST /admin/sales/{id}/unpublish
MO   POST /admin/sales/{id}/pause
MO   POST /admin/sales/{id}/resume
MO   POST /admin/sales/{id}/postpone minutes=1
MO   POST /admin/sales/{id}/stock variant=VARIANT&units=1
MO   POST /admin/sales/{id}/notice notice=Soon
MO   POST /admin/sales/{id}/duplicate
MO   POST /admin/sales/{id}/end
MO   POST /admin/sales/{id}/delete
MO   GET /admin/import
MO   POST /admin/import multipart
MO   GET /admin/export/sales.csv
FMO  GET /admin/export/orders.csv
FMO  GET /admin/tracking
FMO  POST /admin/tracking multipart
FMO  GET /admin/orders
FMO  POST /admin/orders do=ship&pick[ORDER]=on
MO   POST /admin/orders do=cancel&pick[ORDER]=on
FMO  GET /admin/orders/{id}
FMO  POST /admin/orders/{id}/ship
FMO  POST /admin/orders/{id}/address
MO   POST /admin/orders/{id}/mark-paid
MO   POST /admin/orders/{id}/cancel
MO   POST /admin/orders/{id}/refund
MO   POST /admin/orders/{id}/restock
O    POST /admin/orders/{id}/erase
MO   GET /admin/attention
MO   POST /admin/attention/retry
MO   POST /admin/attention/tasks/{id}
MO   POST /admin/attention/flags/{id}
MO   GET /admin/blocked
MO   POST /admin/blocked pattern=spam.example
MO   POST /admin/blocked/{id}
O    GET /admin/settings
O    POST /admin/settings multipart
O    GET /admin/team
O    POST /admin/team email=eve@example.com&role=owner
O    POST /admin/team/{id} role=owner
O    POST /admin/team/{id}/remove
O    GET /admin/activity
O    GET /admin/keys
O    POST /admin/keys name=more
O    POST /admin/keys/{id}
O    GET /admin/webhooks
O    POST /admin/webhooks
O    POST /admin/webhooks/{id}
O    POST /admin/webhooks/deliveries/{id}
-saFMO POST /sign-out
*    POST /admin/sign-out
"#;

struct AccessRule {
    allowed: &'static str,
    method: &'static str,
    path: &'static str,
    body: &'static str,
}

fn parse_rules() -> Vec<AccessRule> {
    let rule = |text: &'static str| {
        let mut columns = text.split_whitespace();
        Some(AccessRule {
            allowed: columns.next()?,
            method: columns.next()?,
            path: columns.next()?,
            body: columns.next().unwrap_or(""),
        })
    };
    TABLE.lines().filter_map(rule).collect()
}

/// Collects methods and paths from axum routes, utoipa attributes, and Leptos routes and server functions.
fn collect_routes(path: &Path, found: &mut BTreeSet<(String, String)>) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| collect_routes(&entry.unwrap().path(), found));
    }
    let source = fs::read_to_string(path).unwrap();
    let quoted = |text: &str| text.split('"').nth(1).unwrap().to_owned();
    for call in source.split(".route(").skip(1).filter(|call| !call.starts_with("path,")) {
        let mut depth = 1;
        let closes = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        };
        let call = call.split(closes).next().unwrap();
        let route = quoted(call).replace("{ASSETS_DIRECTORY}", "assets/{version}");
        let methods: Vec<_> = ["get", "post", "put", "patch", "delete"]
            .into_iter()
            .filter(|method| call.contains(&format!(" {method}(")) || call.contains(&format!(".{method}(")))
            .collect();
        assert!(!methods.is_empty(), "no method was found for {route}");
        found.extend(methods.iter().map(|method| (method.to_uppercase(), route.clone())));
    }
    for call in source.split("path=path!(").skip(1) {
        let convert =
            |segment: &str| segment.strip_prefix(':').map_or(segment.to_owned(), |name| format!("{{{name}}}"));
        found.insert(("GET".to_owned(), quoted(call).split('/').map(convert).collect::<Vec<_>>().join("/")));
    }
    for attribute in source.split("#[utoipa::path(").skip(1) {
        found.insert((attribute.split(',').next().unwrap().trim().to_uppercase(), quoted(attribute)));
    }
    for attribute in source.split("#[server(").skip(1) {
        found.insert(("POST".to_owned(), format!("/fn/{}", quoted(attribute.split_once("endpoint").unwrap().1))));
    }
}

#[test]
fn every_route_in_the_source_is_in_the_table() {
    let (root, mut routes) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    ["src/http", "app/src"].iter().for_each(|directory| collect_routes(&root.join(directory), &mut routes));
    assert!(routes.len() > 100, "{routes:?}");
    let parts = |path: &str| -> Vec<String> {
        path.split('?').next().unwrap().split('/').map(|part| part.replace('-', "").to_lowercase()).collect()
    };
    let segment_matches = |(expected, actual): (&String, &String)| {
        expected == actual || expected.starts_with('{') && (expected != "{id}" || actual == "999")
    };
    let rules = parse_rules();
    routes.retain(|(method, route)| {
        let route = parts(route);
        let mut calls = rules.iter().filter(|rule| rule.method == method).map(|rule| parts(rule.path));
        !calls.any(|call| call.len() == route.len() && route.iter().zip(&call).all(segment_matches))
    });
    assert!(routes.is_empty(), "routes missing from TABLE: {routes:?}");
}

struct AccessFixture {
    app: TestApp,
    callers: Vec<Client>,
    placeholders: [(&'static str, String); 4],
}

impl AccessFixture {
    async fn create() -> Self {
        let app = TestApp::new().await;
        let (owner, ann) = (app.create_owner().await, app.create_shopper("ann@example.com").await);
        let sale = app.create_sale(50, json!({ "mode": "draw", "limit_per_shopper": 9 })).await;
        let order = wait_for("the draw is over", async || {
            Some(sale.reserve(&ann, 1).await).filter(|response| response.status == 201)
        })
        .await;
        let keys = owner.submit_form("/admin/keys", &[("name", "reports"), ("access", "read")]).await;
        let prefix = &app.merchant.bearer.as_ref().unwrap()[..3];
        let key = keys.text.split(['>', '<', '"']).find(|word| word.starts_with(prefix) && word.len() > 40).unwrap();
        let (bob, reader) = (app.create_shopper("bob@example.com").await, app.merchant.with_token(key));
        let mut callers = vec![Client::new(&owner.base), ann, bob, reader, app.merchant.clone()];
        for role in ["fulfilment", "manager"] {
            let (email, browser) = (format!("{role}@example.com"), Client::new(&owner.base));
            owner.submit_form("/admin/team", &[("email", &email), ("role", role)]).await.assert_status(200);
            let link = app.smtp.take_email(&email, "").await.get_last_link();
            browser
                .submit_form("/admin/setup", &[("token", link.rsplit('=').next().unwrap()), ("password", PASSWORD)])
                .await
                .assert_status(303);
            callers.push(browser);
        }
        callers.push(owner);
        let draft = app.create_sale(1, json!({ "published": false })).await.id;
        let placeholders =
            [("SALE", sale.id), ("VARIANT", sale.variants[0].clone()), ("ORDER", order.id()), ("DRAFT", draft)];
        Self { app, callers, placeholders }
    }

    /// Returns whether the request passed authorization, regardless of its result.
    async fn is_authorized(&self, caller: &Client, rule: &AccessRule) -> Result<bool, String> {
        let id = match rule.path {
            path if path.contains("/orders/") => "ORDER",
            path if path.contains("/sales/") || path.starts_with("/seckill") => "SALE",
            _ => "999",
        };
        let fill =
            |text: &str| self.placeholders.iter().fold(text.to_owned(), |text, (name, id)| text.replace(name, id));
        let path = fill(&rule.path.replace("{id}", id).replace("{variant_id}", "VARIANT"));
        let response = wait_for("a response that is not rate limited or busy", async || {
            let request = caller.request(rule.method.parse().unwrap(), &path);
            let request = match rule.body {
                "multipart" => request.multipart(multipart::Form::new().text("do", "save")),
                json if json.starts_with('{') => request.header("content-type", "application/json").body(fill(json)),
                form => request.header("content-type", "application/x-www-form-urlencoded").body(fill(form)),
            };
            let response = request.send().await.unwrap();
            let (status, to) = (response.status().as_u16(), response.headers().get("location").cloned());
            let is_json = response.headers().get("content-type").is_some_and(|kind| kind == "application/json");
            let json = if is_json { response.json().await.unwrap() } else { Value::Null };
            let is_rate_limited = json["msg"].as_str().is_some_and(|reason| reason.contains("too many tries"));
            (![429, 503].contains(&status) && !is_rate_limited).then_some((status, to, json))
        });
        match response.await {
            (401 | 403, ..) => Ok(false),
            (303, Some(to), _) => Ok(!to.to_str().unwrap().contains("/sign-in") || path.ends_with("sign-out")),
            (404, ..) => Ok(path.contains("999")),
            (200, _, json) => Ok(json != "sign_in" && json != "stranger" && json["code"] != 400),
            (201 | 400 | 409 | 422, ..) => Ok(true),
            (status, ..) => Err(format!("status {status}")),
        }
    }

    /// Sends every request whose expected authorization is `is_allowed`, and describes each mismatch.
    async fn find_mismatches(&self, is_allowed: bool) -> Vec<String> {
        let mut find_mismatches = Vec::new();
        for rule in parse_rules() {
            for (caller_code, caller) in CALLERS.chars().zip(&self.callers) {
                if is_allowed == (rule.allowed == "*" || rule.allowed.contains(caller_code)) {
                    let outcome = self.is_authorized(caller, &rule).await;
                    if outcome != Ok(is_allowed) {
                        find_mismatches
                            .push(format!("{} {} for caller {caller_code}: {outcome:?}", rule.method, rule.path));
                    }
                }
            }
        }
        find_mismatches
    }
}

#[tokio::test]
async fn each_route_authorizes_only_its_callers_and_a_denied_request_changes_nothing() {
    let fixture = AccessFixture::create().await;
    let read_state = async || {
        let mut read_state = vec![
            fixture.app.merchant.get("/api/v1/sales").await.text,
            fixture.app.merchant.get("/api/v1/orders").await.text,
        ];
        for parse_rules in ["activity", "api_keys", "blocked", "entries", "invites", "shoppers", "staff_links"] {
            read_state.extend(fixture.app.run_sql(&format!("SELECT COUNT(*) FROM {parse_rules}")).await);
        }
        read_state
    };
    let before = read_state().await;
    assert_eq!(fixture.find_mismatches(false).await, [""; 0]);
    assert_eq!(read_state().await, before);
    assert_eq!(fixture.find_mismatches(true).await, [""; 0]);
    fixture.app.assert_audit_passes().await;
}
