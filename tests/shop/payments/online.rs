//! Paying through Stripe.

use futures_util::future::join_all;

use super::*;
use crate::support::stripe::{Stripe, WEBHOOK_SECRET, Webhook};

async fn start_app_with_stripe() -> (TestApp, Stripe) {
    let stripe = Stripe::start().await;
    (TestApp::with(&stripe.get_settings()).await, stripe)
}

impl HeldOrder {
    async fn pay_online(&self, app: &TestApp, stripe: &Stripe) -> String {
        let session = self.start_stripe_checkout().await;
        stripe.complete(&session, "succeeded");
        stripe.build_event("completed", &session).await.send(&app.anonymous).await.assert_status(200);
        self.wait_until_state(app, "paid").await;
        session
    }
}

#[tokio::test]
async fn duplicate_webhooks_create_one_payment_and_one_email() {
    let (app, stripe) = start_app_with_stripe().await;
    let (other, hold) =
        (app.start_server(&[]).await, HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "ann").await);
    let session = hold.start_stripe_checkout().await;
    assert_eq!(hold.start_stripe_checkout().await, session, "pressing Pay again leads to the same session");
    stripe.complete(&session, "succeeded");
    let event = stripe.build_event("completed", &session).await;
    let responses =
        join_all([&app.anonymous, &other.anonymous].repeat(10).into_iter().map(|process| event.send(process))).await;
    assert!(responses.iter().all(|response| response.status == 200));

    hold.wait_until_state(&app, "paid").await;
    wait_until_emails_sent(&app).await;
    assert_eq!(
        app.smtp.list_emails().iter().map(|email| email.subject.as_str()).collect::<Vec<_>>(),
        [format!("Your receipt for order {}", hold.id)]
    );
    assert_eq!(app.run_sql("SELECT CONCAT(state, ' ', amount) FROM payments").await, ["paid 8900"]);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn late_payment_reacquires_stock_or_is_refunded() {
    let (app, stripe) = start_app_with_stripe().await;
    let (sale, _owner) = (app.create_sale(2, json!({})).await, app.create_owner().await);
    let (restocked, late) =
        (HeldOrder::create(&app, &sale, "lucky").await, HeldOrder::create(&app, &sale, "late").await);
    let sessions = [restocked.start_stripe_checkout().await, late.start_stripe_checkout().await];
    stripe.state.lock().is_stalled = true;
    restocked.expire(&app).await;
    late.expire(&app).await;
    // An unresponsive Stripe does not block reservations.
    HeldOrder::create(&app, &sale, "newcomer").await;
    stripe.complete(&sessions[0], "succeeded");
    stripe.complete(&sessions[1], "processing");
    stripe.state.lock().is_stalled = false;
    // No webhook was sent: the payment is discovered when the session is closed.
    restocked.wait_until_state(&app, "paid").await;

    stripe.complete(&sessions[1], "succeeded");
    stripe.build_event("async_payment_succeeded", &sessions[1]).await.send(&app.anonymous).await.assert_status(200);
    app.smtp.take_email(&late.email, "We are returning your payment").await;
    assert!(app.smtp.take_email(test_app::OWNER, "needs a look").await.text.contains("being refunded"));
    wait_until("the refund", async || app.run_sql("SELECT state FROM refunds").await == ["done"]).await;
    assert_eq!(stripe.state.lock().refunds.iter().map(|refund| refund["amount"].clone()).collect::<Vec<_>>(), [8900]);
    assert_eq!((app.get_stock(&sale).await, late.get_json(&app).await["state"].clone()), ([0, 1, 1], json!("expired")));
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn polling_recovers_a_lost_webhook_and_closes_an_abandoned_session() {
    let (app, stripe) = start_app_with_stripe().await;
    let sale = app.create_sale(3, json!({})).await;
    let (without_webhook, returning, abandoned) = (
        HeldOrder::create(&app, &sale, "ann").await,
        HeldOrder::create(&app, &sale, "bo").await,
        HeldOrder::create(&app, &sale, "cy").await,
    );
    stripe.complete(&returning.start_stripe_checkout().await, "succeeded");
    returning.shopper.get(&format!("/orders/{}/paid", returning.id)).await;
    returning.wait_until_state(&app, "paid").await;

    stripe.complete(&without_webhook.start_stripe_checkout().await, "succeeded");
    wait_until("the next poll", async || {
        app.run_sql("UPDATE outbox SET due_at = 0 WHERE queue = 'payments'").await;
        without_webhook.get_json(&app).await["state"] == "paid"
    })
    .await;

    let session = abandoned.start_stripe_checkout().await;
    abandoned.expire(&app).await;
    wait_until("the session's end", async || stripe.state.lock().session(&session)["status"] == "expired").await;
    app.smtp.take_email(&abandoned.email, "has lapsed").await;
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn out_of_order_webhooks_end_as_paid_and_a_decline_can_be_retried() {
    let (app, stripe) = start_app_with_stripe().await;
    let hold = HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "ann").await;
    let declined = hold.start_stripe_checkout().await;
    stripe.complete(&declined, "processing");
    let completed = stripe.build_event("completed", &declined).await;
    completed.send(&app.anonymous).await.assert_status(200);
    wait_until("the processing state", async || hold.get_page().await.text.contains("Your bank is working")).await;
    assert_eq!(hold.get_json(&app).await["state"], "held", "a completed session is not a paid one");
    stripe.complete(&declined, "requires_payment_method");
    let failed = stripe.build_event("async_payment_failed", &declined).await;
    failed.send(&app.anonymous).await.assert_status(200);
    wait_until("the decline", async || hold.get_page().await.text.contains("did not go through")).await;

    let session = hold.start_stripe_checkout().await;
    let early_failure = stripe.build_event("async_payment_failed", &session).await;
    assert_ne!(hold.pay_online(&app, &stripe).await, declined);
    for late in [early_failure, failed, completed] {
        late.send(&app.anonymous).await.assert_status(200);
    }
    wait_until_emails_sent(&app).await;
    assert_eq!(
        (hold.get_json(&app).await["state"].clone(), app.run_sql("SELECT state FROM payments ORDER BY number").await),
        (json!("paid"), vec!["closed".into(), "paid".into()])
    );
}

#[tokio::test]
async fn payments_are_searchable_by_reference_and_unmatched_ones_are_listed() {
    let (app, stripe) = start_app_with_stripe().await;
    let (sale, owner) = (app.create_sale(2, json!({})).await, app.create_owner().await);
    let (hold, underpaid) = (HeldOrder::create(&app, &sale, "ann").await, HeldOrder::create(&app, &sale, "bo").await);
    let session = hold.pay_online(&app, &stripe).await;
    for reference in [session.as_str(), "pi_0"] {
        owner.get(&format!("/admin/orders?q={reference}")).await.assert_text(&hold.email);
    }

    let unmatched = json!({ "id": "cs_stray", "object": "checkout.session", "payment_status": "paid", "payment_intent": "pi_stray", "currency": "eur", "amount_total": 1234 });
    let valid = Webhook::sign("checkout.session.completed", unmatched.clone(), &[WEBHOOK_SECRET]).await;
    let mut altered = valid.clone();
    altered.body = altered.body.replace("1234", "1");
    for invalid in [
        altered,
        Webhook::sign("x", unmatched.clone(), &["whsec_other"]).await,
        Webhook::sign("x", unmatched, &[WEBHOOK_SECRET, "1700000000"]).await,
    ] {
        invalid.send(&app.anonymous).await.assert_status(400);
    }
    valid.send(&app.anonymous).await.assert_status(200);
    owner.get("/admin/attention").await.assert_text("A payment of €12.34 matches no order").assert_text("pi_stray");
    owner.get("/admin/orders?q=pi_stray").await.assert_text("matches no order");

    let session = underpaid.start_stripe_checkout().await;
    stripe.state.lock().session(&session)["amount_total"] = json!(89);
    stripe.complete(&session, "succeeded");
    stripe.build_event("completed", &session).await.send(&app.anonymous).await.assert_status(200);
    wait_until("a flag", async || owner.get("/admin/attention").await.text.contains("another amount or currency"))
        .await;
    assert_eq!(underpaid.get_json(&app).await["state"], "held");
}

#[tokio::test]
async fn stripe_receives_exact_minor_units() {
    let (app, stripe) = start_app_with_stripe().await;
    for (currency, price, sent) in [("JPY", 500, 500), ("EUR", 820, 820), ("KWD", 1250, 1250), ("ISK", 500, 50_000)] {
        let sale =
            app.create_sale(1, json!({ "currency": currency, "variants": [{ "price": price, "stock": 1 }] })).await;
        let session = HeldOrder::create(&app, &sale, "ann").await.pay_online(&app, &stripe).await;
        let session = stripe.state.lock().session(&session).clone();
        assert_eq!((&session["amount_total"], &session["currency"]), (&json!(sent), &json!(currency.to_lowercase())));
    }
}

#[tokio::test]
async fn each_order_gets_one_session_despite_rate_limits_and_lost_responses() {
    let (app, stripe) = start_app_with_stripe().await;
    let (sale, shoppers) = (app.create_sale(60, json!({})).await, app.create_shoppers(60).await);
    stripe.state.lock().failures = [429, 429, 500, 503].into();
    stripe.state.lock().lost_responses = 2;
    let pay = async |shopper: &Client| {
        HeldOrder {
            id: sale.reserve(shopper, 1).await.assert_status(201).id(),
            email: String::new(),
            shopper: shopper.clone(),
        }
        .start_stripe_checkout()
        .await
    };
    let sessions: std::collections::HashSet<String> = join_all(shoppers.iter().map(pay)).await.into_iter().collect();
    assert_eq!((sessions.len(), stripe.state.lock().sessions.len()), (60, 60));
}

#[tokio::test]
async fn refunds_never_exceed_the_payment_and_failures_stay_visible() {
    let (mut app, stripe) = start_app_with_stripe().await;
    let (sale, owner) = (app.create_sale(1, json!({})).await, app.create_owner().await);
    let hold = HeldOrder::create(&app, &sale, "ann").await;
    hold.pay_online(&app, &stripe).await;
    let wait_until_refunded = async |app: &TestApp, amount: i64| {
        wait_until("the refund", async || hold.get_json(app).await["refunded"] == amount).await
    };
    hold.post_action(&app, "refund", json!({ "amount": 900 })).await.assert_status(200);
    hold.post_action(&app, "refund", json!({ "amount": 8001 })).await.assert_status(422);
    wait_until_refunded(&app, 900).await;
    assert!(app.smtp.take_email(&hold.email, "Your refund").await.text.contains("€9.00"));

    stripe.state.lock().refund_status = Some("failed");
    hold.post_action(&app, "refund", json!({ "restock": true })).await.assert_status(200);
    wait_until("the failure", async || {
        owner.get(&hold.get_admin_path("")).await.text.contains("failed: expired or canceled card")
    })
    .await;
    owner.get("/admin/attention").await.assert_text("Refund 2 of €80.00 failed");
    assert_eq!(app.get_stock(&sale).await, [0, 0, 1]);

    // Two refunds in Stripe's own dashboard, the second with its webhook lost.
    stripe.state.lock().refund_status = None;
    let (_, refund) = stripe.state.lock().refund("pi_0", 1000, json!({}));
    Webhook::sign("refund.created", refund, &[WEBHOOK_SECRET]).await.send(&app.anonymous).await.assert_status(200);
    wait_until_refunded(&app, 1900).await;
    wait_until_emails_sent(&app).await;
    stripe.state.lock().refund("pi_0", 7000, json!({}));
    app.restart_server(&[]).await;
    wait_until_refunded(&app, 8900).await;
    assert_eq!(
        (hold.get_json(&app).await["state"].clone(), app.get_stock(&sale).await),
        (json!("refunded"), [0, 0, 1])
    );
    hold.post_action(&app, "refund", json!({ "restock": true })).await.assert_status(200);
    assert_eq!(app.get_stock(&sale).await, [1, 0, 0]);
    app.assert_audit_passes().await;

    app.run_sql("UPDATE refunds SET amount = amount + 1 WHERE number = 1").await;
    assert!(
        String::from_utf8(app.run_command(&["audit"]).await.stdout).unwrap().contains("Never more back than was paid")
    );
}

#[tokio::test]
async fn restocking_creates_no_refund_after_a_failed_refund() {
    let (app, stripe) = start_app_with_stripe().await;
    let sale = app.create_sale(1, json!({})).await;
    let owner = app.create_owner().await;
    let hold = HeldOrder::create(&app, &sale, "ann").await;
    hold.pay_online(&app, &stripe).await;
    owner.submit_form(&hold.get_admin_path("/restock"), &[]).await.assert_status(409);

    hold.post_action(&app, "refund", json!({})).await.assert_status(200);
    hold.wait_until_state(&app, "refunded").await;
    stripe.state.lock().refunds[0]["status"] = json!("failed");
    let refund = stripe.state.lock().refunds[0].clone();
    Webhook::sign("refund.failed", refund, &[WEBHOOK_SECRET]).await.send(&app.anonymous).await.assert_status(200);
    wait_until("the failure", async || app.run_sql("SELECT state FROM refunds").await == ["failed"]).await;

    for _ in 0..2 {
        owner.submit_form(&hold.get_admin_path("/restock"), &[]).await.assert_status(303);
    }
    assert_eq!(app.run_sql("SELECT state FROM refunds").await, ["failed"]);
    assert_eq!(app.get_stock(&sale).await, [1, 0, 0]);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn reloading_the_return_page_does_not_fill_the_payments_queue() {
    let (app, stripe) = start_app_with_stripe().await;
    let hold = HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "ann").await;
    hold.start_stripe_checkout().await;
    stripe.state.lock().is_stalled = true;
    let path = format!("/orders/{}/paid", hold.id);
    for response in join_all((0..8).map(|_| hold.shopper.get(&path))).await {
        response.assert_status(200).assert_text("We are confirming your payment");
    }
    assert_eq!(app.query_i64(r#"SELECT COUNT(*) FROM outbox WHERE task LIKE '%"until_settled":false%'"#).await, 1);
}
