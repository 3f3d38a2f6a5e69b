//! Groups a file's rows into products, each of which becomes a sale.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::columns::{Column, Columns};
use crate::spreadsheets::sheet::read::Row;

pub struct Product<'a> {
    /// The product's identifier in the file.
    pub key: &'a str,
    /// All its rows. For each column, the first value applies.
    pub rows: Vec<&'a Row>,
    pub variants: Vec<&'a Row>,
}

#[derive(Default)]
pub struct GroupedRows<'a> {
    pub products: Vec<Product<'a>>,
    pub notes: Vec<String>,
    pub errors: Vec<String>,
}

pub fn group_rows<'a>(columns: &Columns, rows: &'a [Row]) -> GroupedRows<'a> {
    // Shopify has a column `Type` too, but it is free text.
    let is_woocommerce = columns.has(Column::Type) && (columns.has(Column::Parent) || columns.has_regular_price());
    if is_woocommerce { group_by_parent(columns, rows) } else { group_by_key(columns, rows) }
}

/// Later rows of a product may omit its name, and some have only an image.
fn group_by_key<'a>(columns: &Columns, rows: &'a [Row]) -> GroupedRows<'a> {
    let mut grouped = GroupedRows::default();
    let mut product_indexes = HashMap::new();
    let mut key = "";
    for row in rows {
        let own_key = [Column::Key, Column::Name]
            .map(|column| columns.get_text(row, column))
            .into_iter()
            .find(|text| !text.is_empty());
        key = own_key.unwrap_or(key);
        let index = *product_indexes.entry(normalize_key(&key.to_lowercase())).or_insert_with(|| {
            grouped.products.push(Product { key, rows: Vec::new(), variants: Vec::new() });
            grouped.products.len() - 1
        });
        let product = &mut grouped.products[index];
        let has_value = |column| columns.find_cell(row, column).is_some();
        if product.rows.is_empty()
            || !has_value(Column::Image)
            || [Column::Variant, Column::Price, Column::Stock, Column::Sku].into_iter().any(has_value)
        {
            product.variants.push(row);
        }
        product.rows.push(row);
    }
    grouped
}

/// A variation names its parent by SKU or as `id:12`, and may precede it in the file.
fn group_by_parent<'a>(columns: &Columns, rows: &'a [Row]) -> GroupedRows<'a> {
    let mut grouped = GroupedRows::default();
    let mut product_indexes = HashMap::new();
    let mut variations = Vec::new();
    for row in rows {
        let [product_type, id, sku, name] =
            [Column::Type, Column::Key, Column::Sku, Column::Name].map(|column| columns.get_text(row, column));
        let id = strip_zero_fraction(id);
        let has_type = |expected: &str| {
            product_type.split(',').any(|product_type| product_type.trim().eq_ignore_ascii_case(expected))
        };
        if has_type("variation") {
            variations.push(row);
        } else if has_type("grouped") || has_type("external") {
            grouped.notes.push(format!(
                "Row {}: “{name}” is left out. A {product_type} product has no stock of its own to sell.",
                row.number
            ));
        } else {
            product_indexes.extend(
                [normalize_key(sku), format!("id:{id}"), id.to_owned()]
                    .into_iter()
                    .filter(|name| !name.is_empty())
                    .map(|name| (name, grouped.products.len())),
            );
            let key = [sku, id].into_iter().find(|key| !key.is_empty()).unwrap_or(name);
            grouped.products.push(Product {
                key,
                rows: vec![row],
                variants: if has_type("variable") { Vec::new() } else { vec![row] },
            });
        }
    }
    for row in variations {
        let parent = columns.get_text(row, Column::Parent);
        let Some(index) =
            product_indexes.get(&normalize_key(parent)).or(product_indexes.get(strip_zero_fraction(parent)))
        else {
            grouped.errors.push(columns.format_message(
                row,
                Column::Parent,
                &format!("no product in this file is “{parent}”."),
            ));
            continue;
        };
        grouped.products[*index].rows.push(row);
        grouped.products[*index].variants.push(row);
    }
    for empty in grouped.products.extract_if(.., |product| product.variants.is_empty()) {
        let row = empty.rows[0];
        grouped.notes.push(format!(
            "Row {}: “{}” is left out. The file has none of its variations.",
            row.number,
            columns.get_text(row, Column::Name)
        ));
    }
    grouped
}

/// Some tools write é as one code point, and others as an e with a combining accent.
fn normalize_key(key: &str) -> String {
    key.nfc().collect()
}

/// Some tools write the id 12 as 12.0.
fn strip_zero_fraction(id: &str) -> &str {
    id.strip_suffix(".0").unwrap_or(id)
}
