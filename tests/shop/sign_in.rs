//! Shopper sign-in, with email over SMTP.

use crate::support::{
    proxy::{Fault, Proxy},
    *,
};

async fn request_code(app: &TestApp, browser: &Client, email: &str) -> (String, String) {
    let page = browser.submit_form("/sign-in", &[("email", email)]).await.assert_status(200);
    let message = app.smtp.take_email(email, "sign-in code").await;
    let code = message.subject[..8].to_owned();
    assert!(message.text.contains(&code) && message.html.contains(&code));
    (page.get_form_fields()["challenge"].clone(), code)
}

async fn redeem_code(browser: &Client, challenge: &str, code: &str, next: &str) -> TestResponse {
    browser.submit_form("/sign-in/code", &[("challenge", challenge), ("code", code), ("next", next)]).await
}

#[tokio::test]
async fn code_signs_in_once_on_any_process_and_redirects_to_next() {
    let app = TestApp::new().await;
    let (second, browser) = (app.start_server(&[]).await, Client::new(&app.anonymous.base));
    assert_eq!(browser.get("/orders").await.get_redirect_location(), "/sign-in?next=%2Forders");
    let (challenge, code) = request_code(&app, &browser, "Ann.Lee+x@example.com").await;

    let signed_in = redeem_code(
        &browser.with_server(&second.anonymous),
        &challenge,
        &format!(" {} {} ", &code[..4], &code[4..]),
        "/orders",
    )
    .await;
    let cookie = signed_in.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"));
    browser.follow_redirect(signed_in).await.assert_text("Signed in as Ann.Lee+x@example.com");
    redeem_code(&app.anonymous, &challenge, &code, "/").await.assert_status(422).assert_text("Ask for a new one");
}

#[tokio::test]
async fn code_expires_after_five_attempts_or_ten_minutes() {
    let app = TestApp::new().await;
    let (challenge, code) = request_code(&app, &app.anonymous, "ann@example.com").await;
    let guesses =
        futures_util::future::join_all((0..20).map(|_| redeem_code(&app.anonymous, &challenge, "1", "/"))).await;
    assert_eq!(guesses.iter().filter(|response| response.text.contains("not the code")).count(), 5);
    redeem_code(&app.anonymous, &challenge, &code, "/").await.assert_status(422);

    let (challenge, code) = request_code(&app, &app.anonymous, "bob@example.com").await;
    app.run_sql("UPDATE sign_in_codes SET created_at = created_at - 600000").await;
    redeem_code(&app.anonymous, &challenge, &code, "/").await.assert_status(422).assert_text("expired");
}

#[tokio::test]
async fn sign_in_never_redirects_off_site_and_https_sets_a_secure_cookie() {
    let app = TestApp::with(&[("DOORBUSTER_PUBLIC_URL", "https://shop.example")]).await;
    for next in ["https://other.example", "//other.example", "/\\other.example", "/\t/other.example"] {
        let (challenge, code) = request_code(&app, &app.anonymous, "ann@example.com").await;
        let response = redeem_code(&app.anonymous, &challenge, &code, next).await;
        assert!(response.get_redirect_location() == "/" && response.header("set-cookie").contains("Secure"));
    }
}

#[tokio::test]
async fn code_rate_limit_covers_all_aliases_of_a_mailbox() {
    let app = TestApp::new().await;
    for number in 0..5 {
        request_code(&app, &app.anonymous, &format!("ann+{number}@example.com")).await;
    }
    app.anonymous
        .submit_form("/sign-in", &[("email", "ANN+6@example.com")])
        .await
        .assert_status(422)
        .assert_text("several codes already");
    let rejected = app.anonymous.submit_form("/sign-in", &[("email", "ann at example")]).await.assert_status(422);
    assert_eq!(rejected.assert_text("such as name@example.com").get_form_fields()["email"], "ann at example");
    assert!(app.smtp.list_emails().is_empty());
}

#[tokio::test]
async fn code_email_is_retried_after_an_smtp_outage() {
    let mut app = TestApp::new().await;
    let proxy = Proxy::start(app.smtp.port).await;
    proxy.set(Fault::Down);
    app.restart_server(&[("DOORBUSTER_SMTP_URL", &format!("smtp://127.0.0.1:{}", proxy.port))]).await;
    app.anonymous.submit_form("/sign-in", &[("email", "ann@example.com")]).await.assert_status(200);
    wait_until("a failed attempt", async || app.query_i64("SELECT COUNT(*) FROM outbox WHERE failures > 0").await == 1)
        .await;
    proxy.set(Fault::None);
    app.smtp.take_email("ann@example.com", "sign-in code").await;
}

#[tokio::test]
async fn sign_in_reports_missing_smtp_configuration() {
    let app = TestApp::new().await;
    let server = app.start_server(&[("DOORBUSTER_SMTP_URL", "")]).await;
    server
        .anonymous
        .submit_form("/sign-in", &[("email", "ann@example.com")])
        .await
        .assert_status(422)
        .assert_text("cannot send mail");
    server.anonymous.get("/demo/mailbox").await.assert_status(404);
}

#[tokio::test]
async fn signing_out_ends_that_token_on_every_process() {
    let app = TestApp::new().await;
    let second = app.start_server(&[]).await;
    let (phone, laptop) = (app.create_shopper("ann@example.com").await, app.create_shopper("ann@example.com").await);
    phone.submit_form("/sign-out", &[]).await.assert_status(303);
    phone.get("/orders").await.assert_status(303);
    wait_until("the other process rejects the token", async || {
        phone.with_server(&second.anonymous).get("/orders").await.status == 303
    })
    .await;
    laptop.get("/orders").await.assert_status(200);
}

#[tokio::test]
async fn exhausted_code_limit_does_not_lock_out_the_mailbox_owner() {
    let app = TestApp::new().await;
    for number in 0..5 {
        request_code(&app, &app.anonymous, &format!("ann+{number}@example.com")).await;
    }
    let code_page = app
        .anonymous
        .submit_form("/sign-in", &[("email", "ann@example.com"), ("next", "/orders")])
        .await
        .assert_status(200);
    for _ in 0..6 {
        redeem_code(&app.anonymous, &code_page.get_form_fields()["challenge"], "1", "/").await.assert_status(422);
    }
    let ann = Client::new(&app.anonymous.base);
    ann.submit_form("/sign-in", &[("email", "ann@example.com")]).await.assert_status(422).assert_text("Open the link");

    let link = app.smtp.take_email("ann@example.com", "sign-in code").await.get_last_link();
    let fields = ann.get(&link).await.get_form_fields();
    let fields = [("token", fields["token"].as_str()), ("next", &fields["next"])];
    ann.follow_redirect(ann.submit_form("/sign-in/link", &fields).await)
        .await
        .assert_text("Signed in as ann@example.com");
    app.anonymous.submit_form("/sign-in/link", &fields).await.assert_status(422);
}
