//! Sign-in, waitlists and connection pools under load.

use reqwest::Method;

use super::*;

fn build_code_request(client: &Client, from: &str, email: &str, proof: &str) -> reqwest::RequestBuilder {
    client.request(Method::POST, "/sign-in").header("X-Forwarded-For", from).form(&[("email", email), ("proof", proof)])
}

#[tokio::test]
async fn five_hundred_shoppers_on_one_address_all_sign_in_and_buy() {
    let app = TestApp::new().await;
    let sale = app.create_sale(500, json!({})).await;
    let shopper =
        async |number: usize| {
            let email = format!("student{number}@campus.example");
            let challenge =
                app.anonymous.submit_form("/sign-in", &[("email", &email)]).await.assert_status(200).get_form_fields()
                    ["challenge"]
                    .clone();
            let code = app.smtp.take_email(&email, "sign-in code").await.subject[..8].to_owned();
            let signed_in = app
                .anonymous
                .submit_form("/sign-in/code", &[("challenge", &challenge), ("code", &code)])
                .await
                .assert_status(303);
            let cookie = axum_extra::extract::cookie::Cookie::parse(signed_in.header("set-cookie")).unwrap();
            sale.reserve(&app.anonymous.with_token(cookie.value()), 1).await.assert_status(201);
        };
    for first in (0..500).step_by(100) {
        join_all((first..first + 100).map(shopper)).await;
    }
    assert_eq!(app.get_stock(&sale).await, [0, 500, 0]);
}

#[tokio::test]
async fn excess_sign_ins_require_proof_of_work_while_reservations_continue() {
    let app = TestApp::with(&[("DOORBUSTER_TRUSTED_PROXIES", "127.0.0.1")]).await;
    let (sale, shoppers) = (app.create_sale(100, json!({})).await, app.create_shoppers(100).await);
    let request_code = async |from: &str, number: usize, proof: &str| {
        TestResponse::send(build_code_request(&app.anonymous, from, &format!("bot{number}@example.com"), proof))
            .await
            .assert_status(200)
    };
    let flood = async {
        for first in (0..4000).step_by(100) {
            // Only the last hop was written by the proxy.
            let responses = join_all((first..first + 100).map(async |number| {
                request_code(&format!("198.51.100.{}, 203.0.113.9", number % 250), number, "").await
            }))
            .await;
            if let Some(props) =
                responses.iter().flat_map(|response| response.select_attributes("leptos-island", "data-props")).next()
            {
                return (first, get_string(&serde_json::from_str::<Value>(&props).unwrap()["puzzle"]));
            }
        }
        panic!("no proof of work was asked for");
    };
    let processes = [&app.anonymous];
    let ((request_count, puzzle), responses) = tokio::join!(flood, sale.reserve_concurrently(&shoppers, &processes));
    assert!(request_count >= 1000 && count_outcome(&responses, "won") == 100);
    request_code("203.0.113.10", 5000, "").await.assert_text("We sent a code");

    let proof = spow::pow::Pow::work(&puzzle).unwrap();
    request_code("203.0.113.9", 5001, &proof).await.assert_text("We sent a code");
    request_code("203.0.113.9", 5002, &proof).await.assert_text("Checking your browser");
}

#[tokio::test]
async fn aliases_share_one_entry_and_email_goes_to_the_original_address() {
    let app = TestApp::new().await;
    let sale = create_draw_sale(&app, 5, json!({})).await;
    let aliases = app
        .create_shoppers_with_emails(
            &["Ann.Lee+shoes@gmail.com", "annlee@gmail.com", "a.nnlee@googlemail.com"].map(String::from),
        )
        .await;
    sale.join_waitlist(&aliases[0], 1).await.assert_status(201);
    for alias in &aliases[1..] {
        assert_eq!(sale.join_waitlist(alias, 1).await.get_outcome(), "in_line");
        sale.leave_waitlist(alias).await;
        assert!(sale.get_position(alias).await["ticket"].is_null());
    }
    open_sale(&app, &sale).await;
    app.smtp.take_email("Ann.Lee+shoes@gmail.com", "It is your turn").await;
    assert_eq!(sale.reserve(&aliases[1], 1).await.get_outcome(), "limit_reached");
}

#[tokio::test]
async fn sale_sells_out_when_half_of_the_offers_expire() {
    let app = TestApp::new().await;
    let (sale, shoppers) = (app.create_sale(0, json!({ "claim_seconds": 2 })).await, app.create_shoppers(30).await);
    for shopper in &shoppers {
        sale.join_waitlist(shopper, 1).await.assert_status(201);
    }
    let mut feed = app.anonymous.request(Method::GET, &format!("{}/live", sale.page)).send().await.unwrap();
    sale.add_stock(&app.merchant, 6).await.assert_status(200);
    wait_until("the sell-out", async || {
        let positions = join_all(shoppers.iter().step_by(2).map(|shopper| sale.get_position(shopper))).await;
        for order in positions.iter().filter_map(|get_position| get_position["order_id"].as_str()) {
            app.merchant.post(&format!("/api/v1/orders/{order}/mark-paid"), json!({})).await;
        }
        app.get_stock(&sale).await == [0, 0, 6]
    })
    .await;
    wait_until("the sold-out live event", async || {
        String::from_utf8_lossy(&feed.chunk().await.unwrap().unwrap()).contains(r#""available":0,"held":0,"sold":6"#)
    })
    .await;
    shoppers[29].get(&format!("{}/line", sale.page)).await.assert_text("no need to wait here");
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn connection_count_is_bounded_while_many_sales_are_locked() {
    let app = TestApp::new().await;
    let (shoppers, mut sales) = (app.create_shoppers(100).await, Vec::new());
    for _ in &shoppers {
        sales.push(app.create_sale(1, json!({})).await);
    }
    let _lock_connection = app.hold_locks("SELECT id FROM sales FOR UPDATE").await;

    let mut max_connections = 0;
    let monitor = async {
        loop {
            max_connections = max_connections.max(app.list_running_statements().await.len());
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    let responses = tokio::select! {
        responses = join_all(sales.iter().zip(&shoppers).map(|(sale, shopper)| sale.reserve(shopper, 1))) => responses,
        () = monitor => unreachable!(),
    };
    assert_eq!(count_outcome(&responses, "busy"), 100);
    app.anonymous.get(&sales[0].page).await.assert_status(200);
    // The pools have 33 connections, and MySQL lists an abandoned connection until its statement ends.
    assert!((2..=66).contains(&max_connections), "{max_connections}");
}
