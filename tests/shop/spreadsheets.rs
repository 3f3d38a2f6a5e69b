//! Imports and exports.

use std::{collections::BTreeMap, io::Cursor, process::Output};

use calamine::{Data, Reader, Xlsx};

use crate::support::{test_app::build_command, *};

const GOODS: &str = include_str!("samples/goods.csv");
const SHOPIFY_OLD: &str = include_str!("samples/shopify-old.csv");
const SHOPIFY_NEW: &str = include_str!("samples/shopify-new.csv");
const WOOCOMMERCE: &str = include_str!("samples/woocommerce.csv");
const DEFAULTS: &str =
    "--currency=EUR --time-zone=Europe/Berlin --start-time=2040-06-01T10:00 --end-time=2040-06-02T10:00";

/// Runs `doorbuster import`, as a dry run if `target_app` is `None`. Returns the sales and the notes, or the error output.
fn run_import(target_app: Option<&TestApp>, file: impl AsRef<[u8]>, flags: &str) -> Result<(Value, String), String> {
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let target = target_app.map_or("--dry-run".to_owned(), |app| format!("--database-url={}", app.database_url));
    let Output { status, stdout, stderr } = build_command()
        .args(["import", "--json", &target])
        .arg(saved.path())
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    let stderr_text = String::from_utf8(stderr).unwrap();
    if status.success() { Ok((serde_json::from_slice(&stdout).unwrap(), stderr_text)) } else { Err(stderr_text) }
}

fn select_fields(list: &Value, fields: &[&str]) -> Value {
    let select_fields = |item: &Value| fields.iter().map(|field| item[field].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(select_fields).collect()
}

fn select_variants(sale: &Value) -> Value {
    select_fields(&sale["variants"], &["name", "price", "usual_price", "stock"])
}

#[track_caller]
fn assert_contains_all(message: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(message.contains(part), "{part:?} is not in: {message}"));
}

#[test]
fn missing_columns_come_from_flags_and_are_never_guessed() {
    let (sales, _) = run_import(None, GOODS, &format!("{DEFAULTS} --price=8.20")).unwrap();
    assert_eq!(
        select_fields(&sales, &["name", "state", "start_time", "end_time"]),
        json!([
            ["无线耳机", "draft", "2040-03-25T08:00:00Z", "2040-03-25T10:30:00Z"],
            ["Café crème mug", "draft", "2040-04-03T13:00:00Z", "2040-06-02T08:00:00Z"],
            ["Lamp, brass", "draft", "2040-05-14T07:00:00Z", "2040-05-15T07:00:00Z"],
        ])
    );
    assert_eq!(select_variants(&sales[0]), json!([["", 820, null, 1500]]));
    assert_contains_all(&run_import(None, GOODS, "").unwrap_err(), &["--currency", "--time-zone"]);
    assert_contains_all(
        &run_import(None, GOODS, "--currency=EUR").unwrap_err(),
        &["--price", "Row 3, column “end_time”"],
    );
}

#[test]
fn shopify_rows_are_grouped_into_products() {
    let (sales, notes) = run_import(None, SHOPIFY_OLD, DEFAULTS).unwrap();
    assert_eq!(
        select_fields(&sales, &["name", "description"]),
        json!([["Trail Runner", "Light, and **quick**.\n\nSay \"go\"."], ["Café mug", ""]])
    );
    assert_eq!(
        select_variants(&sales[0]),
        json!([["42 / Red / Wide", 820, 1200, 1200], ["43 / Blue / Slim", 128_950, null, 0]])
    );
    assert_eq!(select_variants(&sales[1]), json!([["", 1999, null, 7]]));
    assert_contains_all(&notes, &["Pictures are not fetched"]);

    assert_contains_all(
        &run_import(None, SHOPIFY_NEW, DEFAULTS).unwrap_err(),
        &["Row 3, column “Inventory quantity”", "--stock"],
    );
    let (sales, _) = run_import(None, SHOPIFY_NEW, &format!("{DEFAULTS} --stock=5")).unwrap();
    assert_eq!(select_fields(&sales, &["name"]), json!([["Trail Runner"], ["Café mug"]]));
    assert_eq!(select_variants(&sales[0]), json!([["42", 820, 1200, 1200], ["43", 128_950, null, 5]]));
    assert_eq!(select_variants(&sales[1]), json!([["", 1999, null, 7]]));
}

#[test]
fn woocommerce_variations_find_their_parent_and_other_kinds_are_left_out_with_a_reason() {
    let (sales, notes) = run_import(None, WOOCOMMERCE, DEFAULTS).unwrap();
    assert_eq!(
        select_fields(&sales, &["name", "description", "start_time", "end_time"]),
        json!([
            ["Trail Runner", "Light.\nQuick.", "2040-03-25T08:00:00Z", "2040-03-26T21:59:59Z"],
            ["Café voucher", "", "2040-04-02T22:00:00Z", "2040-04-04T22:00:00Z"],
        ])
    );
    assert_eq!(select_variants(&sales[0]), json!([["42", 820, 1200, 1200], ["43", 128_950, null, 3]]));
    assert_eq!(select_variants(&sales[1]), json!([["", 1999, null, 7]]));
    assert_contains_all(
        &notes,
        &["Row 6: “Starter set” is left out", "Row 7: “Handbook” is left out", "no stock of its own"],
    );
    let orphan = WOOCOMMERCE.replace("id:11", "id:99");
    assert_contains_all(&run_import(None, orphan, DEFAULTS).unwrap_err(), &["Row 5, column “Parent”"]);
}

#[test]
fn spreadsheet_dialects_import_identically() {
    let clean = "name,price,stock,start_time\nCafé crème,1289.50,1500,2040-03-25 15:00\n";
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
    let saved: [Vec<u8>; 7] = [
        "\u{feff}Spring list\r\n\r\n STOCK ,Start Time,Price,Name\r\n,,,\r\n1500,3/25/2040 3:00 PM,\"€1,289.50\",Café crème\r\n".into(),
        "sep=;\nName;Price;Stock;Start_time;\nCafé crème;1.289,50;1.500;25.03.2040 15:00;\n".into(),
        b"name,price,stock,start_time\rCaf\xe9 cr\xe8me,1289.5,1500.0,25-Mar-2040 15:00".to_vec(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "name, price, stock, start_time\n\"Café crème\", \"1,289.50\", \"1500\", \"2040-03-25 15:00\"\n".into(),
        format!("{}Total,1289.50,1500,\n", clean.replace("1500", "１５００")).into(),
        format!("# From the spring list\n{clean}# Checked on Monday\n").into(),
    ];
    let expected = run_import(None, clean, DEFAULTS).unwrap();
    assert_eq!(select_variants(&expected.0[0]), json!([["", 128_950, null, 1500]]));
    for file in saved {
        assert_eq!(
            run_import(None, &file, DEFAULTS).map(|(sales, _)| sales),
            Ok(expected.0.clone()),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn a_workbook_stores_exact_numbers_and_midnight_among_times_is_a_time() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let (sheet, as_time) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_num_format("d/m/yy h:mm"));
    sheet.write_row(2, 0, ["name", "price", "stock", "end_time"]).unwrap();
    // Day 51,320 is 3 July 2040.
    for (row, name, day) in [(3, "Noon", 51_320.5), (4, "Midnight", 51_320.0)] {
        sheet.write(row, 0, name).unwrap().write_row(row, 1, [8.1 + 0.1, 1500.0]).unwrap();
        sheet.write_with_format(row, 3, day, &as_time).unwrap();
    }
    let (sales, _) = run_import(None, workbook.save_to_buffer().unwrap(), DEFAULTS).unwrap();
    assert_eq!(select_fields(&sales, &["end_time"]), json!([["2040-07-03T10:00:00Z"], ["2040-07-02T22:00:00Z"]]));
    assert_eq!(select_variants(&sales[0]), json!([["", 820, null, 1500]]));
}

#[test]
fn numeric_cells_have_no_thousands_separator() {
    let workbook = |price: f64, stock: f64| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        let sheet = workbook.add_worksheet();
        sheet.write_row(0, 0, ["name", "price", "stock"]).unwrap();
        sheet.write(1, 0, "Mug").unwrap().write_row(1, 1, [price, stock]).unwrap();
        workbook.save_to_buffer().unwrap()
    };
    let (sales, _) = run_import(None, workbook(19.99, 7.0), DEFAULTS).unwrap();
    assert_eq!(select_variants(&sales[0]), json!([["", 1999, null, 7]]));
    assert_contains_all(
        &run_import(None, workbook(19.99, 1.125), &DEFAULTS.replace("EUR", "JPY")).unwrap_err(),
        &["JPY has 0 decimal places", "Enter a whole number"],
    );
}

#[test]
fn scientific_numbers_are_read_exactly() {
    for file in ["name,price,stock\nMug,8.20E+00,1.500E+03\n", "name;price;stock\nMug;8,200e0;1,5E+03\n"] {
        assert_eq!(
            select_variants(&run_import(None, file, DEFAULTS).unwrap().0[0]),
            json!([["", 820, null, 1500]]),
            "{file}"
        );
    }
    for (price, stock, column) in
        [("1.234E+00", "1", "price"), ("1E-400", "1", "price"), ("-1E+00", "1", "price"), ("1", "1.125E+00", "stock")]
    {
        let rejected = run_import(None, format!("name,price,stock\nMug,{price},{stock}\n"), DEFAULTS).unwrap_err();
        assert_contains_all(&rejected, &[&format!("Row 2, column “{column}”")]);
    }
}

#[test]
fn an_accent_is_the_same_in_either_unicode_form() {
    let shopify = "Handle,Title,Option1 Value,Price,Stock\ncaf\u{e9},Mug,S,5,1\ncafe\u{301},,L,6,2\n";
    let woocommerce = "Type,SKU,Name,Parent,Attribute 1 value(s),Regular price,Stock\nvariable,caf\u{e9},Mug,,,,\n\
                       variation,,,caf\u{e9},S,5,1\nvariation,,,cafe\u{301},L,6,2\n";
    for file in [shopify, woocommerce] {
        let (sales, _) = run_import(None, file, DEFAULTS).unwrap();
        assert_eq!(select_variants(&sales[0]), json!([["S", 500, null, 1], ["L", 600, null, 2]]), "{file}");
    }
}

#[test]
fn conflicting_rows_of_one_sale_are_reported() {
    let file = "name,variant,price,stock,currency,start_time\nCap,S,20,1,EUR,2040-03-01 10:00\nCap,M,3000,1,JPY,2040-04-01 10:00\n";
    assert_contains_all(&run_import(None, file, DEFAULTS).unwrap_err(), &["Row 3, column “currency”", "one currency"]);
    let (sales, notes) = run_import(None, file.replace("JPY", "eur"), DEFAULTS).unwrap();
    assert_eq!(select_fields(&sales, &["start_time"]), json!([["2040-03-01T09:00:00Z"]]));
    assert_contains_all(&notes, &["Row 3, column “start_time”: Row 2 gives this sale “2040-03-01 10:00”"]);
}

#[tokio::test]
async fn import_is_atomic_and_idempotent() {
    let app = TestApp::new().await;
    let ambiguous =
        "name,price,stock,start_time\nGood,5,5,\n\nA,\"1,800\",5,\nB,5,,\nC,5,5,03/04/2040\nD,5,5,2040-03-25 02:30\n";
    assert_contains_all(
        &run_import(Some(&app), ambiguous, DEFAULTS).unwrap_err(),
        &[
            "Row 4, column “price”: “1,800” could mean",
            "Row 5, column “stock”",
            "Row 6, column “start_time”",
            "--date-order",
            "Row 7, column “start_time”",
            "The clocks change",
        ],
    );
    run_import(Some(&app), SHOPIFY_OLD, &format!("{DEFAULTS} --dry-run")).unwrap();
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM sales").await, 0);

    let (created, _) = run_import(Some(&app), SHOPIFY_OLD, DEFAULTS).unwrap();
    assert_eq!(app.merchant.get(&Sale::from_json(&created[0]).api).await.json, created[0]);
    let (again, notes) = run_import(Some(&app), SHOPIFY_OLD, &DEFAULTS.replace("06-01", "05-01")).unwrap();
    assert_eq!((again, app.query_i64("SELECT COUNT(*) FROM sales").await), (json!([]), 2));
    assert_contains_all(&notes, &["“Trail Runner” is in the shop already"]);
}

#[tokio::test]
async fn the_admin_previews_a_file_and_any_process_imports_it() {
    let app = TestApp::new().await;
    let (owner, second) = (app.create_owner().await, app.start_server(&[]).await);
    let input_fields =
        owner.get("/admin/import").await.get_form_fields_with(&[("currency", "CNY"), ("time_zone", "Asia/Shanghai")]);
    let rejected =
        owner.upload("/admin/import", &input_fields, &[("goods.csv", GOODS.as_bytes())]).await.assert_status(422);
    rejected.assert_text("Row 3, column “end_time”");
    let input_fields =
        rejected.get_form_fields_with(&[("price", "99"), ("end_time", "2040-06-02T10:00"), ("do", "preview")]);
    let preview = owner.upload("/admin/import", &input_fields, &[]).await;
    preview.assert_text("New drafts: 3").assert_text("无线耳机").assert_text("25 Mar 2040, 10:00");
    assert_eq!(app.query_i64("SELECT COUNT(*) FROM sales").await, 0);
    for _attempt in 0..2 {
        let input_fields = preview.get_form_fields_with(&[("do", "import")]);
        owner.with_server(&second.anonymous).upload("/admin/import", &input_fields, &[]).await.assert_status(303);
        assert_eq!(app.query_i64("SELECT COUNT(*) FROM sales").await, 3);
    }
}

#[tokio::test]
async fn an_export_of_sales_imports_as_the_same_sales() {
    let app = TestApp::new().await;
    let full = json!({
        "published": false, "name": "=限量 👟", "description": "- <b>one</b>, \"two\"\n- three", "currency": "KWD", "mode": "draw",
        "time_zone": "Europe/Berlin", "start_time": "2040-10-28T01:30:00Z", "end_time": "2040-11-01T23:00:00Z",
        "limit_per_shopper": 3, "hold_seconds": 90, "claim_seconds": 86_400, "invite_only": true, "test_mode": true,
        "delivery": "ship", "countries": ["DE", "NA"], "shipping": 1500, "tax_rate": "8.875", "pickup_note": "+1 floor",
        "pay_later": { "instructions": "IBAN 0012", "seconds": 7200 },
        "variants": [{ "name": "007", "price": 1234, "usual_price": 2000, "stock": 1000 }, { "name": "1-2", "price": 0, "stock": 0 }],
    });
    app.create_sale(0, full).await;
    app.create_sale(5, json!({ "published": false, "currency": "JPY" })).await;
    let without_ids = |mut sales: Value| {
        for sale in sales.as_array_mut().unwrap() {
            sale["variants"] = select_variants(sale);
            sale.as_object_mut().unwrap().retain(|field, _| !["id", "url", "commitment"].contains(&field.as_str()));
        }
        sales
    };
    let (owner, sales) = (app.create_owner().await, app.merchant.get("/api/v1/sales").await.json["sales"].take());
    for kind in ["csv", "xlsx"] {
        let file = owner.get(&format!("/admin/export/sales.{kind}")).await.assert_status(200).bytes;
        assert_eq!(without_ids(run_import(None, &file, "").unwrap().0), without_ids(sales.clone()), "{kind}");
        assert_eq!(run_import(Some(&app), &file, "").unwrap().0, json!([]));
    }
}

#[tokio::test]
async fn exported_orders_keep_their_text_as_text() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(5, json!({ "delivery": "ship" })).await);
    let order = sale.reserve(&app.create_shopper("ann@example.com").await, 1).await.assert_status(201).id();
    let address = [
        ("name", "王小明"),
        ("street", "=1+1"),
        ("postcode", "01067"),
        ("city", "Dresden"),
        ("country", "DE"),
        ("phone", "+49 351 1"),
    ];
    owner.submit_form(&format!("/admin/orders/{order}/address"), &address).await.assert_status(303);
    app.create_sale(5, json!({}))
        .await
        .reserve(&app.create_shopper("bob@example.com").await, 1)
        .await
        .assert_status(201);

    let file = owner.get(&format!("/admin/export/orders.csv?sale={}", sale.id)).await;
    assert!(file.text.starts_with('\u{feff}') && file.header("cache-control") == "no-store");
    let rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(&file.bytes[..]).deserialize().map(Result::unwrap).collect();
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(
        ["order", "name", "street", "postcode", "phone", "total"].map(|column| &row[column]),
        [&format!("=\"{order}\""), "王小明", "'=1+1", "=\"01067\"", "=\"+49 351 1\"", "89.00"]
    );

    let mut workbook = Xlsx::new(Cursor::new(owner.get("/admin/export/orders.xlsx").await.bytes)).unwrap();
    let (name, sheet) = workbook.worksheets().remove(0);
    let row = sheet.rows().nth(1).unwrap();
    assert!(address.iter().all(|(_, text)| row.contains(&Data::String(text.to_string()))), "{row:?}");
    assert!(sheet.height() == 3 && row.contains(&Data::Float(89.0)));
    assert!(workbook.worksheet_formula(&name).unwrap().is_empty());
}

#[tokio::test]
async fn tracking_numbers_ship_every_order_in_the_file_or_none() {
    let app = TestApp::new().await;
    let (owner, sale) = (app.create_owner().await, app.create_sale(5, json!({ "delivery": "ship" })).await);
    let (ann, bob) = (app.create_shopper("ann@example.com").await, app.create_shopper("bob@example.com").await);
    let (paid, held) = (sale.reserve(&ann, 1).await, sale.reserve(&bob, 1).await);
    app.merchant.post_order_action(&paid, "mark-paid").await.assert_status(200);
    let send =
        async |file: String| owner.upload("/admin/tracking", &[].into(), &[("parcels.csv", file.as_bytes())]).await;

    send(format!("Order;Tracking number\n{};A1\n{};B2\n99-1;C3\n", paid.id(), held.id()))
        .await
        .assert_status(422)
        .assert_text(&format!("Row 3, column “order”: order {} is held", held.id()))
        .assert_text("Row 4, column “order”: there is no order 99-1");
    send(format!("order,tracking\n{},3.4E+17\n", paid.id()))
        .await
        .assert_status(422)
        .assert_text("a spreadsheet has rounded");
    send(format!("order,tracking\n{},A1\0\n", paid.id())).await.assert_status(422).assert_text("one line of text");
    assert_eq!(select_fields(&app.list_orders(&sale).await.into(), &["state"]), json!([["paid"], ["held"]]));

    let filled_in = owner.get("/admin/export/orders.csv").await.text.replacen(",\r\n", ",00340434161094042557\r\n", 1);
    send(filled_in.clone()).await.assert_text("Orders changed: 1.");
    send(filled_in).await.assert_text("Orders changed: 0.");
    assert_eq!(app.list_orders(&sale).await[0]["state"], "shipped");
    assert_contains_all(&app.smtp.take_email("ann@example.com", "shipped").await.text, &["00340434161094042557"]);
}
