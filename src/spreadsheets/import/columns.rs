//! Maps the column names of each supported file format to the fields of a sale.

use strum::{EnumCount, EnumIter, IntoEnumIterator};

use crate::spreadsheets::sheet::read::{Cell, Row};

#[derive(Clone, Copy, Debug, PartialEq, EnumCount, EnumIter)]
pub enum Column {
    /// Rows with the same key belong to one sale.
    Key,
    Name,
    Description,
    Variant,
    Option2,
    Option3,
    Sku,
    Price,
    UsualPrice,
    Stock,
    Image,
    /// WooCommerce's product type.
    Type,
    Parent,
    Currency,
    Start,
    End,
    TimeZone,
    Mode,
    Limit,
    Hold,
    Claim,
    InviteOnly,
    Delivery,
    Countries,
    Shipping,
    PickupNote,
    TaxRate,
    PayLaterInstructions,
    PayLaterTime,
    TestMode,
}

impl Column {
    /// The accepted header names, in order of precedence.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Key => &["handle", "url handle", "sale", "id", "goods_id"],
            Self::Name => &["name", "title", "goods_name", "product name", "product"],
            Self::Description => &["description", "body (html)", "goods_detail"],
            Self::Variant => &["variant", "option1 value", "attribute 1 value(s)"],
            Self::Option2 => &["option2 value", "attribute 2 value(s)"],
            Self::Option3 => &["option3 value", "attribute 3 value(s)"],
            Self::Sku => &["sku", "variant sku"],
            Self::Price => &["sale price", "seckill_price", "variant price", "price", "goods_price"],
            Self::UsualPrice => &["usual_price", "regular price", "variant compare at price", "compare-at price"],
            Self::Stock => {
                &["stock", "goods_count", "variant inventory qty", "inventory quantity", "stock_count", "quantity"]
            }
            Self::Image => &["image src", "product image url", "images"],
            Self::Type => &["type"],
            Self::Parent => &["parent"],
            Self::Currency => &["currency"],
            Self::Start => &["start_time", "date sale price starts", "start_date", "start"],
            Self::End => &["end_time", "date sale price ends", "end_date", "end"],
            Self::TimeZone => &["time_zone"],
            Self::Mode => &["mode"],
            Self::Limit => &["limit_per_shopper"],
            Self::Hold => &["hold_time"],
            Self::Claim => &["claim_time"],
            Self::InviteOnly => &["invite_only"],
            Self::Delivery => &["delivery"],
            Self::Countries => &["countries"],
            Self::Shipping => &["shipping_charge"],
            Self::PickupNote => &["pickup_note"],
            Self::TaxRate => &["tax_rate"],
            Self::PayLaterInstructions => &["pay_later_instructions"],
            Self::PayLaterTime => &["pay_later_time"],
            Self::TestMode => &["test_mode"],
        }
    }

    /// Returns the column for the `field` of a validation error.
    pub fn from_field(field: &str) -> Self {
        match field {
            "hold_seconds" => Self::Hold,
            "claim_seconds" => Self::Claim,
            "shipping" => Self::Shipping,
            "pay_later.instructions" => Self::PayLaterInstructions,
            "pay_later.seconds" => Self::PayLaterTime,
            _ => Self::iter().find(|column| column.names().contains(&field)).unwrap_or(Self::Name),
        }
    }
}

/// The header cell of each column that a file has.
pub struct Columns([Option<Cell>; Column::COUNT]);

impl Columns {
    pub fn from_header(header: &Row) -> Self {
        let mut columns = Self([const { None }; Column::COUNT]);
        Column::iter().for_each(|column| columns.0[column as usize] = header.find_header_cell(column.names()).cloned());
        columns
    }

    pub fn is_header(row: &Row) -> bool {
        let columns = Self::from_header(row);
        columns.has(Column::Name) && columns.0.iter().flatten().count() > 1
    }

    pub fn has(&self, column: Column) -> bool {
        self.0[column as usize].is_some()
    }

    /// WooCommerce's regular price is the price, unless the row also has a sale price.
    pub fn has_regular_price(&self) -> bool {
        self.get_label(Column::UsualPrice).to_lowercase().starts_with("regular")
    }

    /// Returns the column's name in the file.
    fn get_label(&self, column: Column) -> &str {
        self.0[column as usize].as_ref().map_or(column.names()[0], |cell| &cell.text)
    }

    /// Prefixes `message` with the row number and the column name.
    pub fn format_message(&self, row: &Row, column: Column, message: &str) -> String {
        format!("Row {}, column “{}”: {message}", row.number, self.get_label(column))
    }

    /// Returns each of `rows` that has a value in `column`, with its cell.
    pub fn find_cells<'a>(&self, rows: &[&'a Row], column: Column) -> impl Iterator<Item = (&'a Row, &'a Cell)> {
        rows.iter().filter_map(move |row| Some((*row, self.find_cell(row, column)?)))
    }

    pub fn find_cell<'a>(&self, row: &'a Row, column: Column) -> Option<&'a Cell> {
        row.find_cell(self.0[column as usize].as_ref()?.column)
    }

    pub fn get_text<'a>(&self, row: &'a Row, column: Column) -> &'a str {
        self.find_cell(row, column).map_or("", |cell| &cell.text)
    }
}
