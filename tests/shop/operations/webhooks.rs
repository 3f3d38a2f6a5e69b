//! Outgoing webhooks.

use crate::support::{webhook_receiver::WebhookReceiver, *};

#[tokio::test]
async fn events_are_signed_retried_logged_and_can_be_resent() {
    let WebhookReceiver { url, requests: received } = WebhookReceiver::start(1).await;

    let mut app = TestApp::new().await;
    app.create_owner()
        .await
        .submit_form("/admin/webhooks", &[("url", &url)])
        .await
        .assert_status(422)
        .assert_text("private or loopback");
    app.restart_server(&[("DOORBUSTER_WEBHOOKS_TO_PRIVATE_ADDRESSES", "true")]).await;
    let owner = app.create_owner().await;
    let secret = owner
        .follow_redirect(owner.submit_form("/admin/webhooks", &[("url", &url)]).await)
        .await
        .select(".secret")
        .concat();
    let sale = app.create_sale(1, json!({})).await;
    let order = sale.reserve(&app.create_shopper("ann@example.com").await, 1).await.assert_status(201);
    for action in ["mark-paid", "ship", "refund"] {
        app.merchant.post_order_action(&order, action).await.assert_status(200);
    }
    app.merchant.patch(&sale.api, json!({ "end_time": format_time_in(1) })).await.assert_status(200);

    let expected = "order.held order.paid order.refunded order.shipped sale.ended sale.opened sale.published sale.sold_out sale.updated";
    wait_until("every event", async || {
        app.run_sql("SELECT event FROM webhook_deliveries WHERE delivered ORDER BY event").await.join(" ") == expected
    })
    .await;
    let log = owner.get("/admin/webhooks").await;
    owner
        .submit_form(
            &log.assert_text("204 No Content").select_attributes("[aria-label=Deliveries] form", "action")[0],
            &[],
        )
        .await
        .get_redirect_location();
    wait_until("one retry and one resend", async || received.lock().len() == 11).await;

    let (verifier, received) = (standardwebhooks::Webhook::new(&secret).unwrap(), received.lock());
    for (headers, body) in received.iter() {
        verifier.verify(body.as_bytes(), headers).unwrap();
        assert!(verifier.verify(body.replace("Trail", "Trial").replace("ann", "bo").as_bytes(), headers).is_err());
    }
    assert_eq!(
        received.iter().map(|(headers, _)| &headers["webhook-id"]).collect::<std::collections::HashSet<_>>().len(),
        9
    );
}

#[tokio::test]
async fn the_attention_page_cannot_discard_a_webhook() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    app.run_sql(
        "INSERT INTO outbox (id, queue, task, due_at, failures, last_error) \
             VALUES (901, 'webhooks', '{}', 4e12, 1, 'Refused'), (902, 'mail', '{}', 4e12, 1, 'Refused')",
    )
    .await;
    for id in [901, 902] {
        owner.submit_form(&format!("/admin/attention/tasks/{id}"), &[]).await.get_redirect_location();
    }
    assert_eq!(app.run_sql("SELECT queue FROM outbox").await, ["webhooks"]);
}
