//! How goods reach their buyer.

use isocountry::CountryCode;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::{error::FieldError, translatable};

const MAX_FIELD_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Delivery {
    #[default]
    None,
    Pickup,
    Ship,
}

/// For a pickup, only the name and phone are set. Stored as JSON, so new fields need defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PostalAddress {
    pub name: String,
    pub street: String,
    pub street_more: String,
    pub postcode: String,
    pub city: String,
    pub region: String,
    /// An ISO 3166 code.
    pub country: String,
    pub phone: String,
}

impl PostalAddress {
    pub const FIELDS: [&str; 8] = ["name", "street", "street_more", "postcode", "city", "region", "country", "phone"];

    pub fn values(&self) -> [&String; 8] {
        let Self { name, street, street_more, postcode, city, region, country, phone } = self;
        [name, street, street_more, postcode, city, region, country, phone]
    }

    /// Names, towns and postcodes take any form somewhere, so only their presence and length are checked.
    pub fn validate(&self, delivery: Delivery, countries: &[String]) -> Vec<FieldError> {
        let required: &[&str] = match delivery {
            Delivery::None => &[],
            Delivery::Pickup => &["name"],
            Delivery::Ship => &["name", "street", "city", "country"],
        };
        let is_served =
            |code: &String| CountryCode::for_alpha2(code).is_ok() && (countries.is_empty() || countries.contains(code));
        let check_field = |(field, value): (&str, &String)| {
            let message = if value.is_empty() && required.contains(&field) {
                translatable!("Please fill this in.")
            } else if value.chars().count() > MAX_FIELD_CHARS {
                translatable!("This is too long.")
            } else if field == "country" && delivery == Delivery::Ship && !is_served(value) {
                translatable!("This sale does not ship to that country.")
            } else {
                return None;
            };
            Some(FieldError::new(field, message))
        };
        Self::FIELDS.into_iter().zip(self.values()).filter_map(check_field).collect()
    }
}

/// Reads a two-letter code, a three-letter code or an English name.
pub fn parse_country_code(input: &str) -> Option<String> {
    let is_match = |country: &&CountryCode| {
        [country.alpha2(), country.alpha3(), country.name()].iter().any(|name| name.eq_ignore_ascii_case(input.trim()))
    };
    CountryCode::iter().find(is_match).map(|country| country.alpha2().to_owned())
}
