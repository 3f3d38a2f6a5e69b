//! Parsers for values entered in forms, files and flags. Each error is a message for the user.

use doorbuster_domain::{
    currency::{Currency, parse_decimal},
    delivery::parse_country_code,
    payment::TaxRate,
    text::truncate_chars,
    time_zone::TimeZone,
};
use jiff::{Span, SpanRelativeTo};

pub fn parse_integer(input: &str) -> Result<i64, String> {
    parse_decimal(input, 0).map_err(|_| "Enter a whole number, such as 25.".to_owned())
}

/// A bare number is rejected: it could be seconds or minutes.
pub fn parse_duration_seconds(input: &str) -> Result<i64, String> {
    let length =
        input.to_lowercase().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.map(|length| length.as_secs()).map_err(|_| "Enter a length with its unit, such as “10 minutes”.".to_owned())
}

pub fn parse_currency(input: &str) -> Result<Currency, String> {
    Currency::from_code(input).ok_or_else(|| "Give a currency's ISO 4217 code, such as EUR.".to_owned())
}

pub fn parse_time_zone(input: &str) -> Result<TimeZone, String> {
    TimeZone::from_name(input).ok_or_else(|| "Give an IANA time zone, such as Europe/Berlin.".to_owned())
}

/// No rate has thousands, so a comma is a decimal mark.
pub fn parse_tax_rate(input: &str) -> Result<TaxRate, String> {
    let number = input.trim_end_matches('%').trim().replace(',', ".");
    parse_decimal(&number, TaxRate::DECIMALS)
        .map(TaxRate)
        .map_err(|_| "Enter a percentage, such as 19 or 8.875.".to_owned())
}

pub fn parse_countries(input: &str) -> Result<Vec<String>, String> {
    let names = input.split([',', ';']).map(str::trim).filter(|name| !name.is_empty());
    let code = |name| {
        parse_country_code(name).ok_or_else(|| {
            format!(
                "“{}” is not a country that we know. Use its two-letter code, such as GB or US.",
                truncate_chars(name, 60)
            )
        })
    };
    let mut codes = names.map(code).collect::<Result<Vec<String>, String>>()?;
    codes.sort();
    codes.dedup();
    Ok(codes)
}
