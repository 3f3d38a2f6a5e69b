//! What is recorded from release 0.1.1, and observed again on the current build for comparison.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::scenario::{Deployment, Manifest, PARKED_MS};
use crate::support::{test_app::build_command, *};

pub type StringSets = BTreeMap<String, BTreeSet<String>>;

/// The contents of expected.json.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub manifest: Manifest,
    pub stripe_sessions: Vec<Value>,
    pub stripe_refunds: Vec<Value>,
    pub responses: BTreeMap<String, Value>,
    pub stored_strings: StringSets,
    pub job_effects: BTreeMap<String, Vec<String>>,
    pub openapi: Value,
    pub command_line: StringSets,
}

/// Reads the API, the exports, each order's history and each image, with the credentials in `manifest`.
pub async fn read_responses(app: &TestApp, manifest: &Manifest) -> BTreeMap<String, Value> {
    let reader = app.anonymous.with_token(&manifest.api_keys["read"]);
    let owner = app.anonymous.with_cookie(&manifest.staff_cookies["owner"]);
    let mut responses = BTreeMap::new();

    let draws =
        ["finished_draw", "upcoming_draw"].map(|name| format!("/api/v1/sales/{}/draw", manifest.sale_ids[name]));
    for path in ["/api/v1/sales", "/api/v1/orders"].map(String::from).into_iter().chain(draws) {
        responses.insert(path.clone(), reader.get(&path).await.assert_status(200).json);
    }
    for path in ["/admin/export/sales.csv", "/admin/export/orders.csv"] {
        responses.insert(path.to_owned(), owner.get(path).await.assert_status(200).text.split("\r\n").collect());
    }
    for id in app.run_sql("SELECT CONCAT(sale_id, '-', number) FROM orders").await {
        let path = format!("/admin/orders/{id}");
        let history = owner.get(&path).await.assert_status(200).select("[aria-label=History] td:last-child");
        responses.insert(path, history.into());
    }

    // Only waiting shoppers are read, because the request of a served one would claim their order.
    let waiting = "SELECT CONCAT(sale_id, ' ', SUBSTRING_INDEX(email, '@', 1)) FROM entries JOIN shoppers ON id = shopper_id WHERE state = 'waiting'";
    for row in app.run_sql(waiting).await {
        let (sale_id, name) = row.split_once(' ').unwrap();
        let path = format!("/api/v1/sales/{sale_id}/line");
        let position =
            app.anonymous.with_token(&manifest.shopper_tokens[name]).get(&path).await.assert_status(200).json;
        responses.insert(format!("{path} as {name}"), position);
    }

    let page = app.anonymous.get(&format!("/sales/{}", manifest.sale_ids["shipped_goods"])).await;
    for source in page.select_attributes("img", "src") {
        for size in ["small.jpg", "large.jpg"] {
            let path = format!("{}/{size}", source.rsplit_once('/').unwrap().0);
            let bytes = app.anonymous.get(&path).await.assert_status(200).bytes;
            responses.insert(path, hex::encode(Sha256::digest(bytes)).into());
        }
    }
    let settings = owner.get("/admin/settings").await.assert_status(200).get_form_fields();
    responses.insert("/admin/settings".to_owned(), json!(settings));
    responses
}

/// Returns the distinct values of each column that stores a name or a description, and the shapes of stored JSON.
pub async fn read_stored_strings(app: &TestApp) -> StringSets {
    let text_columns = "orders.state entries.state payments.method payments.state refunds.state sales.mode sales.delivery \
                        staff.role staff_links.role api_keys.role secrets.name tallies.name webhook_deliveries.event \
                        order_events.who order_events.what activity.who activity.what flags.what blocked.pattern \
                        traits.label listings.import_key listings.checkout deliveries.address shoppers.address";
    let mut strings = StringSets::new();
    for name in text_columns.split_whitespace() {
        let table = name.split_once('.').unwrap().0;
        let values = app.run_sql(&format!("SELECT {name} FROM {table} WHERE {name} IS NOT NULL")).await;
        strings.insert(name.to_owned(), values.into_iter().collect());
    }
    for (name, sql) in [
        ("outbox.task", "SELECT CONCAT(queue, ' ', task) FROM outbox"),
        ("setup.profile", "SELECT CONCAT('profile ', profile) FROM setup"),
        ("webhook_deliveries.body", "SELECT CONCAT(SUBSTRING_INDEX(event, '.', 1), ' ', body) FROM webhook_deliveries"),
    ] {
        let shapes = strings.entry(name.to_owned()).or_default();
        for row in app.run_sql(sql).await {
            let (label, json) = row.split_once(' ').unwrap();
            let json: Value = serde_json::from_str(json).unwrap();
            let label = format!("{label} {}", json["kind"].as_str().unwrap_or("-"));
            collect_json_shape(&label, &json, shapes);
        }
    }
    strings
}

/// Adds the path and type of each leaf of `value` to `shapes`. Enum tags and field names are kept, and data is not.
fn collect_json_shape(path: &str, value: &Value, shapes: &mut BTreeSet<String>) {
    let leaf = match value {
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(name, value)| collect_json_shape(&format!("{path}/{name}"), value, shapes));
        }
        Value::Array(items) => {
            return items.iter().for_each(|item| collect_json_shape(&format!("{path}[]"), item, shapes));
        }
        Value::String(tag) if path.ends_with("/news") || path.ends_with("/event") => tag,
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        // Whether a webhook's optional field is null depends on when its job ran.
        Value::Null => return,
    };
    shapes.insert(format!("{path}: {leaf}"));
}

/// Runs every parked job, and returns the emails, the webhooks, the state at Stripe and the order states that result.
pub async fn run_parked_jobs(deployment: &Deployment) -> BTreeMap<String, Vec<String>> {
    let Deployment { app, stripe, webhooks } = deployment;
    app.smtp.clear_emails();
    webhooks.requests.lock().clear();
    deployment.release_jobs("TRUE").await;
    // Two polls remain: of the payment that is processing, and of the session that the checkout job opens.
    let remaining = format!("SELECT queue FROM outbox WHERE due_at <= {PARKED_MS}");
    wait_until("every parked job has completed", async || app.run_sql(&remaining).await == ["payments"; 2]).await;

    let describe = |object: &Value, fields: &[&str]| {
        fields.iter().map(|field| object[field].to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
    };
    let secret = app.run_sql("SELECT secret FROM webhook_endpoints").await.remove(0);
    let verifier = standardwebhooks::Webhook::new(&secret).unwrap();
    let describe_webhook = |(headers, body): &(_, String)| {
        verifier.verify(body.as_bytes(), headers).unwrap();
        let event: Value = serde_json::from_str(body).unwrap();
        format!("{} {}", get_string(&event["type"]), get_string(&event["data"]["id"]))
    };
    let order_states = app.run_sql("SELECT CONCAT(sale_id, '-', number, ' ', state) FROM orders").await;
    let stripe = stripe.state.lock();
    let effects: [(&str, Vec<String>); 5] = [
        ("emails", app.smtp.list_emails().iter().map(|email| format!("{}: {}", email.to, email.subject)).collect()),
        ("webhooks", webhooks.requests.lock().iter().map(describe_webhook).collect()),
        (
            "stripe_sessions",
            stripe
                .sessions
                .iter()
                .map(|session| describe(session, &["client_reference_id", "status", "amount_total"]))
                .collect(),
        ),
        (
            "stripe_refunds",
            stripe.refunds.iter().map(|refund| describe(refund, &["payment_intent", "status", "amount"])).collect(),
        ),
        ("order_states", order_states),
    ];
    BTreeMap::from(effects.map(|(name, mut lines)| {
        lines.sort();
        (name.to_owned(), lines)
    }))
}

/// Returns the OpenAPI document without its prose and its version number.
pub async fn read_openapi(app: &TestApp) -> Value {
    fn remove_prose(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields
                    .retain(|name, value| !(["description", "summary"].contains(&name.as_str()) && value.is_string()));
                fields.values_mut().for_each(remove_prose);
            }
            Value::Array(items) => items.iter_mut().for_each(remove_prose),
            _ => {}
        }
    }
    let mut document = app.anonymous.get("/api/v1/openapi.json").await.assert_status(200).json;
    remove_prose(&mut document);
    json!({ "paths": document["paths"], "components": document["components"] })
}

/// Returns the flags and environment variables of each command, from `--help`.
pub fn read_command_line() -> StringSets {
    let (mut commands, mut pending) = (StringSets::new(), vec![String::new()]);
    while let Some(command) = pending.pop() {
        let output = build_command().args(command.split_whitespace()).arg("--help").output().unwrap();
        let help = String::from_utf8(output.stdout).unwrap();
        let subcommands = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        pending.extend(subcommands.filter(|name| *name != "help").map(|name| format!("{command} {name}")));

        let option_lines = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let flags = option_lines.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        let variables = help.split("[env: ").skip(1).filter_map(|text| text.split(['=', ']']).next());
        commands.insert(format!("doorbuster{command}"), flags.chain(variables).map(str::to_owned).collect());
    }
    commands
}
