//! The current build opens a database that release 0.1.1 wrote, and writes the same strings.

use std::{collections::BTreeMap, sync::LazyLock};

use super::{observations::*, scenario::*};
use crate::support::{
    draw::*,
    order::*,
    staff::*,
    stripe::Stripe,
    test_app::{PASSWORD, create_schema, run_sql},
    webhook_receiver::WebhookReceiver,
    *,
};

pub static RECORDING: LazyLock<Recording> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../fixtures/format-1/expected.json")).unwrap());

async fn start_on_fixture() -> Deployment {
    let (database_url, stripe, webhooks) =
        (create_schema().await, Stripe::start().await, WebhookReceiver::start(0).await);
    run_sql(&database_url, include_str!("../../fixtures/format-1/database.sql")).await;
    run_sql(&database_url, &format!("UPDATE webhook_endpoints SET url = '{}'", webhooks.url)).await;
    stripe.state.lock().sessions = RECORDING.stripe_sessions.clone();
    stripe.state.lock().refunds = RECORDING.stripe_refunds.clone();
    Deployment::start(database_url, stripe, webhooks).await
}

async fn get_sale(app: &TestApp, purpose: &str) -> Sale {
    let path = format!("/api/v1/sales/{}", RECORDING.manifest.sale_ids[purpose]);
    Sale::from_json(&app.merchant.get(&path).await.assert_status(200).json)
}

fn get_shopper(app: &TestApp, name: &str) -> Client {
    app.anonymous.with_token(&RECORDING.manifest.shopper_tokens[name])
}

/// Returns the recorded API response for the order of the shopper `name`.
fn get_recorded_order(name: &str) -> &'static Value {
    let orders = RECORDING.responses["/api/v1/orders"]["orders"].as_array().unwrap();
    orders.iter().find(|order| order["email"] == format!("{name}@example.com")).unwrap()
}

/// Compares entry by entry, so that a failure names the entry.
#[track_caller]
fn assert_same_entries<T: PartialEq + std::fmt::Debug>(actual: &BTreeMap<String, T>, expected: &BTreeMap<String, T>) {
    for name in expected.keys().chain(actual.keys()) {
        assert_eq!(actual.get(name), expected.get(name), "{name}");
    }
}

#[tokio::test]
async fn api_exports_histories_and_images_equal_the_recorded_responses() {
    let deployment = start_on_fixture().await;
    assert_same_entries(&read_responses(&deployment.app, &RECORDING.manifest).await, &RECORDING.responses);
    assert_eq!(deployment.import_drafts().await, json!([]), "the file was imported already");
    deployment.app.assert_audit_passes().await;
}

#[tokio::test]
async fn stored_credentials_and_access_lists_keep_their_effect() {
    let (app, manifest) = (start_on_fixture().await.app, &RECORDING.manifest);
    for (role, cookie) in &manifest.staff_cookies {
        let email = format!("{role}@example.com");
        let code = if role == "manager" { generate_totp_code(&manifest.manager_totp_secret, 0) } else { String::new() };
        let browser = Client::new(&app.anonymous.base);
        browser
            .submit_form("/admin/sign-in", &[("email", &email), ("password", PASSWORD), ("code", &code)])
            .await
            .assert_status(303);
        for staff in [browser, app.anonymous.with_cookie(cookie)] {
            let mut statuses = Vec::new();
            for path in ["/admin/orders", "/admin/blocked", "/admin/team"] {
                statuses.push(staff.get(path).await.status);
            }
            let expected = match role.as_str() {
                "fulfilment" => [200, 403, 403],
                "manager" => [200, 200, 403],
                _ => [200, 200, 200],
            };
            assert_eq!(statuses, expected, "role={role}");
        }
    }

    let sale = get_sale(&app, "shipped_goods").await;
    for (access, status) in [("read", 403), ("full", 200)] {
        sale.add_stock(&app.anonymous.with_token(&manifest.api_keys[access]), 1).await.assert_status(status);
    }
    let invite_only = get_sale(&app, "invite_only").await;
    for (sale, shopper, expected) in [
        (&sale, get_shopper(&app, "reminded"), "won"),
        (&sale, get_shopper(&app, "signed_out"), "unauthorized"),
        (&sale, get_shopper(&app, "blocked"), "blocked"),
        (&sale, app.create_shopper("new@spam.example").await, "blocked"),
        (&sale, app.create_shopper("Paid+alias@example.com").await, "limit_reached"),
        (&invite_only, get_shopper(&app, "paid"), "not_invited"),
        (&invite_only, app.create_shopper("invited@example.com").await, "won"),
    ] {
        assert_eq!(sale.reserve(&shopper, 1).await.get_outcome(), expected);
    }
}

#[tokio::test]
async fn stored_orders_can_be_retried_paid_claimed_and_refunded() {
    let app = start_on_fixture().await.app;
    let sale = get_sale(&app, "shipped_goods").await;
    for name in ["held", "paid"] {
        let retry = sale.reserve_with_key(&get_shopper(&app, name), name).await.assert_status(201);
        assert_eq!(retry.json["id"], get_recorded_order(name)["id"]);
    }
    let get_order = |name: &str| HeldOrder {
        id: get_string(&get_recorded_order(name)["id"]),
        email: format!("{name}@example.com"),
        shopper: get_shopper(&app, name),
    };

    let held = get_order("held");
    held.submit_checkout("test", &ADDRESS).await.assert_status(303);
    assert_eq!(held.get_json(&app).await["state"], "paid");
    let refunded = get_order("paid").post_action(&app, "refund", json!({ "restock": true })).await.assert_status(200);
    assert_eq!(refunded.json["refunded"], 9400);
    assert_eq!(get_order("transfer0").post_action(&app, "mark-paid", json!({})).await.json["state"], "paid");

    let offer = get_order("waiter1");
    offer.get_page().await.assert_text("You got it");
    assert!(
        parse_time(&offer.get_json(&app).await["expires_at"])
            < parse_time(&get_recorded_order("waiter1")["expires_at"])
    );
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn stored_waitlists_and_draws_continue_in_rank_order() {
    let app = start_on_fixture().await.app;
    let finished = get_sale(&app, "finished_draw").await;
    let ranked_tickets = verify_draw(&wait_for_draw(&app, &finished).await);
    let find_entrant = |ticket: &String| {
        let (key, _) = RECORDING.responses.iter().find(|(_, response)| response["ticket"] == *ticket).unwrap();
        key.rsplit(' ').next().unwrap()
    };
    let waitlist = get_sale(&app, "waitlist").await;
    for (sale, waiting) in [
        (&finished, ranked_tickets[2..].iter().map(find_entrant).collect()),
        (&waitlist, vec!["waiter2", "waiter4", "waiter5"]),
    ] {
        let newcomer = app.create_shopper("newcomer@example.com").await;
        sale.join_waitlist(&newcomer, 1).await.assert_status(201);
        for shopper in waiting.iter().map(|name| get_shopper(&app, name)).chain([newcomer]) {
            assert_eq!(sale.get_position(&shopper).await["position"], 1);
            sale.add_stock(&app.merchant, 1).await.assert_status(200);
            assert!(sale.get_position(&shopper).await["order_id"].is_string());
        }
    }

    let upcoming = get_sale(&app, "upcoming_draw").await;
    upcoming.join_waitlist(&get_shopper(&app, "paid"), 1).await.assert_status(201);
    open_sale(&app, &upcoming).await;
    let draw = wait_for_draw(&app, &upcoming).await;
    assert_eq!(draw["commitment"], RECORDING.responses[&format!("{}/draw", upcoming.api)]["commitment"]);
    assert_eq!(verify_draw(&draw).len(), 5);
    app.wait_until_stock(&upcoming, [0, 2, 0]).await;
    app.smtp.take_email("entrant0@example.com", "upcoming_draw opens soon").await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn every_queued_job_completes_with_its_recorded_effects() {
    let deployment = start_on_fixture().await;
    let app = &deployment.app;
    let sql = format!(
        "SELECT DISTINCT JSON_UNQUOTE(JSON_EXTRACT(task, '$.kind')) FROM outbox WHERE due_at = {PARKED_MS} ORDER BY 1"
    );
    assert_eq!(
        app.run_sql(&sql).await.join(" "),
        "alert checkout code order_mail order_news payment reminder sale_news staff_mail webhook"
    );
    assert_same_entries(&run_parked_jobs(&deployment).await, &RECORDING.job_effects);

    let code = app.smtp.take_email("code@example.com", "sign-in code").await.subject[..8].to_owned();
    let fields = [("challenge", RECORDING.manifest.sign_in_challenge.as_str()), ("code", &code)];
    app.anonymous.submit_form("/sign-in/code", &fields).await.assert_status(303);
    let invitation = app.smtp.take_email("invitee@example.com", "Join the team").await.get_last_link();
    assert_eq!(choose_password(app, &invitation, PASSWORD).await.1.get_redirect_location(), "/admin");
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn current_build_stores_the_recorded_strings() {
    let (deployment, _) = run_scenario().await;
    let actual = read_stored_strings(&deployment.app).await;
    let mut differences = Vec::new();
    for (column, expected) in &RECORDING.stored_strings {
        differences.extend(expected.difference(&actual[column]).map(|value| format!("{column} lacks {value}")));
        differences.extend(actual[column].difference(expected).map(|value| format!("{column} adds {value}")));
    }
    assert!(differences.is_empty(), "{differences:#?}");
    deployment.app.assert_audit_passes().await;
}
