//! Staff accounts, invitations and API keys.

use crate::support::{
    staff::*,
    test_app::{OWNER, PASSWORD},
    *,
};

#[tokio::test]
async fn an_invitation_works_once_and_roles_change_at_once() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(1, json!({})).await);
    owner
        .submit_form("/admin/team", &[("email", "Pat@example.com"), ("role", "fulfilment")])
        .await
        .assert_text("pat@example.com");
    let link = app.smtp.take_email("pat@example.com", "Join the team").await.get_last_link();
    let (pat, response) = choose_password(&app, &link, PASSWORD).await;
    assert_eq!(response.get_redirect_location(), "/admin");
    choose_password(&app, &link, PASSWORD).await.1.assert_status(409);

    let (pause, id) = (format!("/admin{}/pause", sale.page), app.query_i64("SELECT MAX(id) FROM staff").await);
    pat.submit_form(&pause, &[]).await.assert_status(403);
    owner.submit_form(&format!("/admin/team/{id}"), &[("role", "manager")]).await.get_redirect_location();
    pat.submit_form(&pause, &[]).await.get_redirect_location();
    assert_eq!(
        owner.get("/admin/activity").await.select("tbody tr:first-child td")[1..],
        ["pat@example.com".to_owned(), format!("Paused sale {}", sale.id)]
    );
    owner.submit_form(&format!("/admin/team/{id}/remove"), &[]).await.get_redirect_location();
    assert_eq!(pat.get("/admin").await.get_redirect_location(), "/admin/sign-in");
    owner.submit_form("/admin/team/1", &[("role", "manager")]).await.assert_status(409).assert_text("needs an owner");
}

#[tokio::test]
async fn totp_code_is_single_use_and_password_reset_does_not_bypass_it() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    let secret = owner.get("/admin/account").await.get_form_fields()["secret"].clone();
    let generate_code = |offset_seconds| generate_totp_code(&secret, offset_seconds);
    owner
        .submit_form("/admin/account", &[("do", "enrol"), ("secret", &secret), ("code", "nonsense")])
        .await
        .assert_status(422);
    let first_code = generate_code(0);
    owner
        .submit_form("/admin/account", &[("do", "enrol"), ("secret", &secret), ("code", &first_code)])
        .await
        .get_redirect_location();

    for email in ["stranger@example.com", OWNER] {
        app.anonymous.submit_form("/admin/reset", &[("email", email)]).await.assert_text("a link is on its way");
    }
    let (browser, response) = choose_password(
        &app,
        &app.smtp.take_email(OWNER, "Reset your password").await.get_last_link(),
        "a new password",
    )
    .await;
    assert_eq!(
        [response.get_redirect_location(), owner.get("/admin").await.get_redirect_location()],
        ["/admin/sign-in"; 2]
    );
    for (password, code, status) in [
        (PASSWORD, generate_code(30), 422),
        ("a new password", String::new(), 422),
        ("a new password", first_code, 422),
        ("a new password", generate_code(30), 303),
    ] {
        browser
            .submit_form("/admin/sign-in", &[("email", OWNER), ("password", password), ("code", &code)])
            .await
            .assert_status(status);
    }
    assert!(app.smtp.list_emails().is_empty());
}

#[tokio::test]
async fn a_key_made_in_the_admin_reads_until_it_is_revoked() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(1, json!({})).await);
    let key =
        owner.submit_form("/admin/keys", &[("name", "Reports"), ("access", "read")]).await.select(".secret").concat();
    let reader = app.anonymous.with_token(&key);
    assert_eq!(reader.get("/api/v1/sales").await.json["sales"][0]["id"], sale.id);
    sale.add_stock(&reader, 1).await.assert_status(403);
    let page = owner.get("/admin/keys").await;
    assert!(!page.text.contains(&key));
    owner
        .submit_form(page.select_attributes("tbody form", "action").last().unwrap(), &[])
        .await
        .get_redirect_location();
    reader.get("/api/v1/sales").await.assert_status(401);
}

#[tokio::test]
async fn invitation_replaced_during_redemption_is_rejected() {
    let app = TestApp::new().await;
    app.create_owner()
        .await
        .submit_form("/admin/team", &[("email", "pat@example.com"), ("role", "owner")])
        .await
        .assert_status(200);
    let link = app.smtp.take_email("pat@example.com", "Join the team").await.get_last_link();
    let replace = app.run_sql(
        "BEGIN; UPDATE staff_links SET token_hash = UNHEX(SHA2('another', 256)), role = 'fulfilment'; \
         SELECT SLEEP(2); COMMIT",
    );
    let redeem = async {
        let unlocked = "SELECT COUNT(*) FROM staff_links WHERE role = 'owner' FOR UPDATE SKIP LOCKED";
        wait_until("the replacement has begun", async || app.query_i64(unlocked).await == 0).await;
        choose_password(&app, &link, PASSWORD).await.1
    };
    tokio::join!(replace, redeem).1.assert_status(409);
    assert_eq!(app.run_sql("SELECT email FROM staff").await, [OWNER]);
}

#[tokio::test]
async fn removing_an_owner_revokes_their_invitations() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    let send_invitation = async |from: &Client, email: &str| {
        from.submit_form("/admin/team", &[("email", email), ("role", "owner")]).await.assert_status(200);
        app.smtp.take_email(email, "Join the team").await.get_last_link()
    };
    let (pat, _) = choose_password(&app, &send_invitation(&owner, "pat@example.com").await, PASSWORD).await;
    let second_invitation = send_invitation(&pat, "pat-again@example.com").await;
    owner
        .submit_form(&format!("/admin/team/{}/remove", app.query_i64("SELECT MAX(id) FROM staff").await), &[])
        .await
        .get_redirect_location();
    choose_password(&app, &second_invitation, PASSWORD).await.1.assert_status(409);
}
