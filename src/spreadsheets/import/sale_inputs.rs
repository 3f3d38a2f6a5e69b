//! Reads a file's products as inputs for draft sales.

use doorbuster_domain::{
    currency::Currency,
    digest::compute_fingerprint,
    sale::PayLater,
    sale_input::{SaleInput, VariantInput},
    text::truncate_chars,
    time::DAY_SECONDS,
};

use super::{
    cell_parser::{CellParser, parse_money},
    columns::{Column, Columns},
    defaults::Defaults,
    fields::FieldReader,
    products::{self, Product},
};
use crate::{
    infra::input_parsing::{parse_countries, parse_currency, parse_duration_seconds, parse_tax_rate, parse_time_zone},
    spreadsheets::sheet::read::{Row, read_table},
};

const HEADER_HINT: &str =
    "It needs a column such as “name”, “Title” or “goods_name”, and another such as “price” or “stock”.";

pub struct ParsedSales {
    pub inputs: Vec<SaleInput>,
    /// Messages about what was skipped.
    pub notes: Vec<String>,
}

/// Fails with the messages of all errors in `file`.
pub fn parse_sales(file: &[u8], defaults: &Defaults) -> Result<ParsedSales, Vec<String>> {
    let mut table = read_table(file, Columns::is_header, HEADER_HINT).map_err(|message| vec![message])?;
    if table.rows.is_empty() {
        return Err(vec!["The file has a header, and no rows below it.".to_owned()]);
    }
    let columns = &Columns::from_header(&table.header);
    let has_several_rows = table.rows.len() > 1;
    let total = table.rows.pop_if(|row| has_several_rows && row.is_total());
    let products::GroupedRows { products, mut notes, errors } = products::group_rows(columns, &table.rows);
    notes.extend(total.map(|row| format!("Row {} is left out, since it is a total.", row.number)));
    if table.rows.iter().any(|row| columns.find_cell(row, Column::Image).is_some()) {
        notes.push("Pictures are not fetched from other sites. Add them to each draft.".to_owned());
    }
    let parser = CellParser::new(&table, columns, defaults.date_order);
    let mut reader = SaleReader { fields: FieldReader { columns, defaults, errors }, parser, notes };
    let inputs = products.iter().filter_map(|product| reader.read_sale(product)).collect();
    if reader.fields.errors.is_empty() {
        Ok(ParsedSales { inputs, notes: reader.notes })
    } else {
        Err(reader.fields.errors)
    }
}

struct SaleReader<'a> {
    fields: FieldReader<'a>,
    parser: CellParser,
    notes: Vec<String>,
}

impl SaleReader<'_> {
    fn read_sale(&mut self, product: &Product) -> Option<SaleInput> {
        let rows = product.rows.as_slice();
        let previous_error_count = self.fields.errors.len();
        let currency = self.fields.read_required(rows, Column::Currency, |cell| parse_currency(&cell.text));
        let time_zone = self.fields.parse_optional(rows, Column::TimeZone, parse_time_zone);
        let [start, end] = [Column::Start, Column::End].map(|column| {
            self.fields.read_required(rows, column, |cell| self.parser.parse_time(cell, time_zone.as_ref(), column))
        });
        self.check_rows_agree(rows);

        let mut input = SaleInput::default();
        input.terms.currency = currency?;
        input.variants =
            product.variants.iter().map(|row| self.read_variant(product, row, input.terms.currency)).collect();
        (input.terms.window.start_time, input.terms.window.end_time) = (start?, end?);
        input.listing.time_zone = time_zone.unwrap_or_default();
        input.listing.name = self.fields.read_text(rows, Column::Name);
        input.listing.description = self
            .fields
            .read_optional(rows, Column::Description, |cell| self.parser.parse_description(cell))
            .unwrap_or_default();
        self.read_native_terms(rows, &mut input);

        // The digest is stored, so the format of `identity` must not change.
        let own_start = self.fields.columns.find_cells(rows, Column::Start).next().and(start).map(|time| time.0);
        let identity = format!("{:?}", (product.key, &input.listing.name, own_start));
        input.import_key = Some(compute_fingerprint(b"", identity.as_bytes()));
        if self.fields.errors.len() == previous_error_count {
            self.validate(product, &input);
        }
        Some(input)
    }

    /// A sale has one currency and one window. A row in another currency would be given a wrong price.
    fn check_rows_agree(&mut self, rows: &[&Row]) {
        let columns = self.fields.columns;
        for column in [Column::Currency, Column::Start, Column::End, Column::TimeZone] {
            let mut cells = columns.find_cells(rows, column);
            let Some((first_row, first)) = cells.next() else { continue };
            let Some((row, _)) = cells.find(|(_, cell)| !cell.text.eq_ignore_ascii_case(&first.text)) else { continue };
            let other = format!("Row {} gives this sale “{}”", first_row.number, truncate_chars(&first.text, 40));
            if column == Column::Currency {
                self.fields.add_error(row, column, &format!("{other}, and a sale has one currency."));
            } else {
                self.notes.push(columns.format_message(row, column, &format!("{other}, so this is left out.")));
            }
        }
    }

    /// Reads the columns that only this shop's own export has.
    fn read_native_terms(&mut self, rows: &[&Row], SaleInput { terms, listing, .. }: &mut SaleInput) {
        let Self { fields, parser, .. } = self;
        let parse_boolean = |text: &str| match text.to_lowercase().as_str() {
            "yes" | "true" | "1" => Ok(true),
            "no" | "false" | "0" => Ok(false),
            _ => Err("Write yes or no.".to_owned()),
        };
        let parse_mode = |text: &str| text.to_lowercase().parse().map_err(|_| "Write rush or draw.".to_owned());
        let parse_delivery =
            |text: &str| text.to_lowercase().parse().map_err(|_| "Write none, pickup or ship.".to_owned());
        terms.mode = fields.parse_optional(rows, Column::Mode, parse_mode).unwrap_or_default();
        terms.limit_per_shopper = fields
            .read_optional(rows, Column::Limit, |cell| parser.parse_quantity(cell))
            .unwrap_or(terms.limit_per_shopper);
        terms.hold_seconds =
            fields.parse_optional(rows, Column::Hold, parse_duration_seconds).unwrap_or(terms.hold_seconds);
        terms.claim_seconds = fields.parse_optional(rows, Column::Claim, parse_duration_seconds);
        terms.invite_only = fields.parse_optional(rows, Column::InviteOnly, parse_boolean).unwrap_or_default();
        terms.test_mode = fields.parse_optional(rows, Column::TestMode, parse_boolean).unwrap_or_default();
        terms.delivery = fields.parse_optional(rows, Column::Delivery, parse_delivery).unwrap_or_default();
        terms.shipping =
            fields.read_optional(rows, Column::Shipping, |cell| parse_money(cell, terms.currency)).unwrap_or_default();
        terms.tax_rate = fields.parse_optional(rows, Column::TaxRate, parse_tax_rate).unwrap_or_default();
        listing.checkout.countries =
            fields.parse_optional(rows, Column::Countries, parse_countries).unwrap_or_default();
        listing.checkout.pickup_note = fields.read_text(rows, Column::PickupNote);
        let instructions = fields.read_text(rows, Column::PayLaterInstructions);
        let seconds =
            fields.parse_optional(rows, Column::PayLaterTime, parse_duration_seconds).unwrap_or(3 * DAY_SECONDS);
        listing.checkout.pay_later = (!instructions.is_empty()).then_some(PayLater { instructions, seconds });
    }

    fn read_variant(&mut self, product: &Product, row: &Row, currency: Currency) -> VariantInput {
        let columns = self.fields.columns;
        let mut name = [Column::Variant, Column::Option2, Column::Option3]
            .into_iter()
            .map(|column| columns.get_text(row, column))
            .filter(|option| !option.is_empty() && !option.eq_ignore_ascii_case("Default Title"))
            .collect::<Vec<_>>()
            .join(" / ");
        if name.is_empty() && product.variants.len() > 1 {
            name = columns.get_text(row, Column::Sku).to_owned();
        }
        let mut usual_price = self.fields.read_optional(&[row], Column::UsualPrice, |cell| parse_money(cell, currency));
        let is_undiscounted = columns.has_regular_price()
            && columns.find_cell(row, Column::Price).is_none()
            && self.fields.defaults.price.is_none();
        let price = usual_price
            .take_if(|_| is_undiscounted)
            .or_else(|| self.fields.read_required(&[row], Column::Price, |cell| parse_money(cell, currency)));
        let stock = self.fields.read_required(&[row], Column::Stock, |cell| self.parser.parse_quantity(cell));
        VariantInput { id: None, name, price: price.unwrap_or_default(), usual_price, stock }
    }

    /// Reports each validation error of `input` at the cell that caused it.
    fn validate(&mut self, product: &Product, input: &SaleInput) {
        for error in input.validate(None) {
            let (row, column) = match find_variant_field(product, &error.field) {
                Some((row, "name")) => (row, Column::Variant),
                Some((row, part)) => (row, Column::from_field(part)),
                None => (product.rows[0], Column::from_field(&error.field)),
            };
            let key = truncate_chars(product.key, 40);
            let (column, message) = if column == Column::Variant && !self.fields.columns.has(column) {
                (Column::Key, format!("Several rows are “{key}”, and no column names their variants."))
            } else if error.field == "name" && input.listing.name.is_empty() && !key.is_empty() {
                (column, format!("No row of “{key}” has a name. Give it one, or correct “{key}”."))
            } else {
                (column, error.message)
            };
            self.fields.add_error(row, column, &message);
        }
    }
}

/// For `variants[2].price`, returns the third variant's row and `price`.
fn find_variant_field<'a>(product: &Product<'a>, field: &'a str) -> Option<(&'a Row, &'a str)> {
    let (index, part) = field.strip_prefix("variants[")?.split_once("].")?;
    Some((*product.variants.get(index.parse::<usize>().ok()?)?, part))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 1500, ..Default::default() })]

        #[test]
        fn a_corrupted_file_gives_valid_inputs_or_an_error(mutations in proptest::collection::vec((any::<usize>(), "[-0-9,;.:/\"\r\n<=' é年T]{0,3}|\\PC"), 0..5)) {
            let mut file = "name,variant,price,stock,start_time,end_time,description\r\nShoe,42,8.20,5,2027-03-01 10:00,3/25/2027 1:00 PM,\"<p>a\n</p>\"\r\n,43,9,1,,,\n".as_bytes().to_vec();
            for (offset, text) in mutations {
                let index = offset % file.len();
                file.splice(index..=index, text.bytes());
            }
            match parse_sales(&file, &Defaults { currency: Some("EUR".into()), time_zone: Some("UTC".into()), ..Defaults::default() }) {
                Ok(ParsedSales { inputs, .. }) => prop_assert!(!inputs.is_empty() && inputs.iter().all(|input| input.validate(None).is_empty())),
                Err(errors) => prop_assert!(!errors.is_empty()),
            }
        }
    }
}
