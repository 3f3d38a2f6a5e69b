//! Email delivery through the outbox.

use super::*;
use crate::support::{
    proxy::{Fault, Proxy},
    smtp::Smtp,
};

#[tokio::test]
async fn smtp_outage_delays_emails_without_loss_and_shows_in_admin() {
    let smtp = Smtp::start();
    let proxy = Proxy::start(smtp.port).await;
    proxy.set(Fault::Down);
    let mut app = TestApp::with(&[("DOORBUSTER_SMTP_URL", &format!("smtp://127.0.0.1:{}", proxy.port))]).await;
    let (sale, owner) = (app.create_sale(2, json!({})).await, app.create_owner().await);
    let (rejected, hold) =
        (HeldOrder::create(&app, &sale, "nobody").await, HeldOrder::create(&app, &sale, "ann").await);
    for hold in [&rejected, &hold] {
        hold.post_action(&app, "mark-paid", json!({})).await.assert_status(200);
    }
    wait_until("a warning", async || owner.get("/admin/attention").await.text.contains("Mail about order")).await;
    owner.get("/admin").await.assert_text("stuck");

    app.restart_server(&[]).await;
    proxy.set(Fault::None);
    wait_until("the receipt", async || {
        // Otherwise a job that the killed process had claimed waits for its one-minute lease.
        app.run_sql("UPDATE outbox SET due_at = 0 WHERE queue = 'mail'").await;
        smtp.list_emails().iter().any(|email| email.to == hold.email)
    })
    .await;
    assert_eq!(
        app.query_i64(&format!("SELECT COUNT(*) FROM outbox WHERE queue = 'mail' AND task LIKE '%{}%'", rejected.id))
            .await,
        1,
        "the job for a rejected recipient is kept"
    );
}

#[tokio::test]
async fn sign_in_code_has_priority_over_bulk_email() {
    let app = TestApp::new().await;
    let (sale, _shoppers) =
        (app.create_sale(1, json!({ "start_time": format_time_in(600) })).await, app.create_shoppers(3000).await);
    app.run_sql(&format!("INSERT INTO reminders (sale_id, shopper_id) SELECT {}, id FROM shoppers", sale.id)).await;
    wait_until("the reminders", async || !app.smtp.list_emails().is_empty()).await;
    app.anonymous.submit_form("/sign-in", &[("email", "ann@example.com")]).await.assert_status(200);
    let index =
        wait_for("the code", async || app.smtp.list_emails().iter().position(|email| email.to == "ann@example.com"))
            .await;
    assert!(index < 2000, "it came after {index} reminders");
}

#[tokio::test]
async fn reminder_is_sent_once_before_the_start() {
    let app = TestApp::new().await;
    let (_other, ann) = (app.start_server(&[]).await, app.create_shopper("ann@example.com").await);
    let later = app.create_sale(1, json!({ "start_time": format_time_in(3000) })).await;
    let soon = app.create_sale(1, json!({ "name": "Lamp", "start_time": format_time_in(600) })).await;
    for sale in [&later, &soon, &soon] {
        ann.submit_form(&format!("{}/remind", sale.page), &[]).await.assert_text("Reminder set");
    }
    assert_eq!(app.smtp.take_email("ann@example.com", "Lamp opens soon").await.get_last_link(), soon.page);
    wait_until_emails_sent(&app).await;
    assert!(app.smtp.list_emails().is_empty());
}

#[tokio::test]
async fn tracking_link_is_emailed_for_an_order_without_address() {
    let app = TestApp::new().await;
    let hold = HeldOrder::create(&app, &app.create_sale(1, json!({})).await, "ann").await;
    hold.post_action(&app, "mark-paid", json!({})).await.assert_status(200);
    hold.post_action(&app, "ship", json!({ "tracking": "https://parcels.example/42" })).await.assert_status(200);
    assert!(app.smtp.take_email(&hold.email, "has been shipped").await.text.contains("https://parcels.example/42"));
}

#[tokio::test]
async fn reminder_can_be_requested_again_after_postponement() {
    let app = TestApp::new().await;
    let ann = app.create_shopper("ann@example.com").await;
    let sale = app.create_sale(1, json!({ "start_time": format_time_in(600) })).await;
    for _ in 0..2 {
        app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(3000) })).await.assert_status(200);
        ann.submit_form(&format!("{}/remind", sale.page), &[]).await.assert_text("Reminder set");
        app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(600) })).await.assert_status(200);
        app.smtp.take_email("ann@example.com", "opens soon").await;
    }
}
