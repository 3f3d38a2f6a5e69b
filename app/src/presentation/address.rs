//! Postal addresses and country names.

use doorbuster_domain::delivery::PostalAddress;
use isocountry::CountryCode;

use crate::i18n::translate;

pub trait AddressExt {
    /// Joins the non-empty address lines with newlines.
    fn format_lines(&self) -> String;

    /// Trims each field and replaces its control characters with spaces. Apply it to user input.
    fn normalize(&self) -> Self;
}

impl AddressExt for PostalAddress {
    fn format_lines(&self) -> String {
        let (locality, country) = (format!("{} {}", self.postcode, self.city), get_country_name(&self.country));
        let lines = [&self.name, &self.street, &self.street_more, &locality, &self.region, &country, &self.phone];
        lines.map(|line| line.trim()).into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn normalize(&self) -> Self {
        let [name, street, street_more, postcode, city, region, country, phone] =
            self.values().map(|value| value.trim().replace(char::is_control, " "));
        Self { name, street, street_more, postcode, city, region, country, phone }
    }
}

/// Returns the localized name for an ISO 3166 `code`, or `code` itself if it is unknown.
pub fn get_country_name(code: &str) -> String {
    CountryCode::for_alpha2(code).map_or(code.to_owned(), |country| translate(country.name()))
}

/// Returns the code and name of each country in `allowed_codes`, or of all countries if it is empty, sorted by name.
pub fn list_country_options(allowed_codes: &[String]) -> Vec<(String, String)> {
    let codes = CountryCode::iter().map(|country| country.alpha2().to_owned());
    let mut options: Vec<(String, String)> = codes
        .filter(|code| allowed_codes.is_empty() || allowed_codes.contains(code))
        .map(|code| (code.clone(), get_country_name(&code)))
        .collect();
    options.sort_by(|(_, left), (_, right)| left.cmp(right));
    options
}
