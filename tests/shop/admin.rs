//! Staff pages, as a browser without scripts uses them.

use crate::support::{
    test_app::{OWNER, PASSWORD},
    *,
};

const NEW_SALE_PATH: &str = "/admin/sales/new";
const SALE_FIELDS: [(&str, &str); 9] = [
    ("name", "Trail Runner"),
    ("currency", "EUR"),
    ("variants[0].name", "41"),
    ("variants[0].price", "8,20"),
    ("variants[0].usual_price", "€12"),
    ("variants[0].stock", "1,000"),
    ("variants[2].name", "42"),
    ("variants[2].price", "9"),
    ("variants[2].stock", "3"),
];

#[tokio::test]
async fn setup_link_creates_one_owner() {
    let mut app = TestApp::new().await;
    let token = app.server.read_printed_value("This shop has no owner").rsplit('=').next().unwrap().to_owned();
    let browser = Client::new(&app.anonymous.base);
    assert_eq!(browser.get("/admin").await.get_redirect_location(), "/admin/sign-in");
    let set_up = async |token: &str, password| {
        browser.submit_form("/admin/setup", &[("token", token), ("email", OWNER), ("password", password)]).await
    };
    set_up("guess", PASSWORD).await.assert_status(409);
    set_up(&token, "short").await.assert_status(422).assert_text("Choose a password");
    browser.follow_redirect(set_up(&token, PASSWORD).await).await.assert_text("No sales yet");
    set_up(&token, PASSWORD).await.assert_status(409);
    assert!(app.run_sql("SELECT password_hash FROM staff").await[0].starts_with("$argon2id$"));
}

#[tokio::test]
async fn only_a_staff_session_opens_the_admin() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(5, json!({})).await);
    app.anonymous
        .submit_form("/admin/sign-in", &[("email", OWNER), ("password", "wrong password")])
        .await
        .assert_status(422)
        .assert_text("do not match");
    owner.submit_form("/admin/sign-out", &[]).await.assert_status(303);
    for caller in [&app.anonymous, &app.create_shopper(OWNER).await, &app.merchant, &owner] {
        assert_eq!(
            caller.submit_form(&format!("/admin{}/pause", sale.page), &[]).await.get_redirect_location(),
            "/admin/sign-in"
        );
    }
    assert_eq!(app.merchant.get(&sale.api).await.json["state"], "open");
}

#[tokio::test]
async fn sale_form_creates_a_draft_with_images_that_any_process_serves() {
    let app = TestApp::new().await;
    let (owner, second) = (app.create_owner().await, app.start_server(&[]).await);
    let saved = owner
        .upload(
            NEW_SALE_PATH,
            &owner.get(NEW_SALE_PATH).await.get_form_fields_with(&SALE_FIELDS),
            &[("wide.png", &build_png(2100, 300))],
        )
        .await
        .get_redirect_location();
    let json = app.merchant.get(&saved.replace("/admin", "/api/v1")).await.json;
    let variant = |row: usize| ["price", "usual_price", "stock"].map(|part| json["variants"][row][part].clone());
    assert_eq!(json!([variant(0), variant(1), json["state"]]), json!([[820, 1200, 1000], [900, null, 3], "draft"]));

    let sale = Sale::from_json(&json);
    app.anonymous.get(&sale.page).await.assert_status(404);
    owner.get(&format!("{saved}/preview")).await.assert_text("This is a preview");
    owner.submit_form(&format!("{saved}/publish"), &[]).await.assert_status(303);
    let source =
        second.anonymous.get(&sale.page).await.assert_text("€8.20").select_attributes(".slides img", "src").remove(0);
    let stored_image = image::load_from_memory(&second.anonymous.get(&source).await.bytes).unwrap().to_rgb8();
    assert_eq!((stored_image.dimensions(), stored_image[(9, 9)].0), ((1400, 200), [255; 3]));
}

#[tokio::test]
async fn invalid_sale_form_reports_each_error_and_keeps_input_and_uploads() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    let invalid_fields = [
        ("variants[0].price", "1,800"),
        ("variants[2].stock", ""),
        ("hold_seconds", "10"),
        ("end_time", "2020-01-01T00:00"),
    ];
    let input_fields =
        owner.get(NEW_SALE_PATH).await.get_form_fields_with(&[&SALE_FIELDS[..], &invalid_fields].concat());
    let page = owner
        .upload(NEW_SALE_PATH, &input_fields, &[("good.png", &build_png(20, 20)), ("notes.txt", b"hello")])
        .await
        .assert_status(422);
    assert_eq!(
        page.select_attributes("[aria-invalid]", "name"),
        ["upload", "variants[0].price", "variants[1].stock", "end_time", "hold_seconds"]
    );
    page.assert_text("could mean 1800 or 1.800").assert_text("“notes.txt” is not a JPEG");
    assert_eq!((page.get_form_fields()["variants[0].price"].as_str(), page.select(".kept-image").len()), ("1,800", 1));
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM sales").await, 0);
}

#[tokio::test]
async fn sale_form_never_resets_stock_and_detects_concurrent_edits() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(5, json!({})).await);
    let edit = format!("/admin{}/edit", sale.page);
    let opened_early = owner.get(&edit).await;
    sale.reserve_concurrently(&app.create_shoppers(3).await, &[&app.anonymous]).await;
    owner
        .upload(&edit, &opened_early.get_form_fields_with(&[("variants[0].stock", "5")]), &[])
        .await
        .assert_status(422);
    owner.upload(&edit, &opened_early.get_form_fields_with(&[("name", "Road Runner")]), &[]).await.assert_status(303);
    assert_eq!(app.get_stock(&sale).await, [2, 3, 0]);

    owner
        .upload(&edit, &opened_early.get_form_fields(), &[])
        .await
        .assert_status(422)
        .assert_text("changed after you opened the form");
    assert_eq!(app.merchant.get(&sale.api).await.json["name"], "Road Runner");
}

#[tokio::test]
async fn staff_run_a_sale_from_postponing_to_its_copy() {
    let app = TestApp::new().await;
    let (owner, ann) = (app.create_owner().await, app.create_shopper("ann@example.com").await);
    let sale =
        app.create_sale(5, json!({ "start_time": "2040-03-01T10:00:00Z", "end_time": "2040-03-01T11:00:00Z" })).await;
    let post_action = async |action: &str, fields: &[(&str, &str)]| {
        owner.submit_form(&format!("/admin{}/{action}", sale.page), fields).await
    };
    let read = async |field: &str| app.merchant.get(&sale.api).await.json[field].clone();

    post_action("postpone", &[("minutes", "soon")]).await.assert_status(422);
    post_action("postpone", &[("minutes", "90")]).await.assert_status(303);
    assert_eq!([read("start_time").await, read("end_time").await], ["2040-03-01T11:30:00Z", "2040-03-01T12:30:00Z"]);
    app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(-5) })).await.assert_status(200);
    for (action, state) in [("pause", "paused"), ("resume", "open")] {
        post_action(action, &[]).await.assert_status(303);
        assert_eq!(read("state").await, state);
    }

    let order = sale.reserve(&ann, 1).await.assert_status(201);
    post_action("stock", &[("variant", &sale.variants[0]), ("units", "3"), ("do", "add")]).await.assert_status(303);
    post_action("stock", &[("variant", &sale.variants[0]), ("units", "8"), ("do", "withdraw")])
        .await
        .assert_status(422)
        .assert_text("Only 7 can be withdrawn");
    post_action("unpublish", &[]).await.assert_status(422);
    post_action("delete", &[]).await.assert_status(409);
    post_action("end", &[]).await.assert_status(303);
    owner
        .follow_redirect(owner.submit_form(&format!("/admin/orders/{}/mark-paid", order.id()), &[]).await)
        .await
        .assert_text("ann@example.com")
        .assert_text("Paid");
    assert_eq!((read("state").await, app.get_stock(&sale).await), (json!("ended"), [7, 0, 1]));

    let copy = post_action("duplicate", &[]).await.get_redirect_location().replace("/edit", "");
    let copied = app.merchant.get(&copy.replace("/admin", "/api/v1")).await.json;
    assert_eq!((&copied["state"], app.get_stock(&Sale::from_json(&copied)).await), (&json!("draft"), [8, 0, 0]));
    owner.submit_form(&format!("{copy}/delete"), &[]).await.assert_status(303);
    owner.get(&copy).await.assert_status(404);
    app.assert_audit_passes().await;
}

#[tokio::test]
async fn load_test_progress_is_final_only_with_its_result() {
    let app = TestApp::new().await;
    let owner = app.create_owner().await;
    let sale = app.create_sale(5, json!({ "start_time": format_time_in(1800) })).await;
    let page = format!("/admin{}/rehearsal", sale.page);
    owner.submit_form(&page, &[("shoppers", "100")]).await.assert_status(303);
    wait_until("the result", async || {
        let progress = owner.get(&format!("{page}/live")).await.assert_status(200);
        let has_result = progress.text.contains("all had an answer");
        assert_eq!(progress.select("[data-final]").len(), usize::from(has_result), "{}", progress.text);
        has_result
    })
    .await;
}
