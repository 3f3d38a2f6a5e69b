//! Currencies, and amounts as people read and type them.

use iso_currency::IntoEnumIterator;

use crate::{
    amounts::{Money, format_count_in},
    text::{ENGLISH, Translator, fill_template, translate_template},
    translatable,
};

/// An ISO 4217 currency that has a minor unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Currency(iso_currency::Currency);

impl Currency {
    pub const USD: Self = Self(iso_currency::Currency::USD);

    pub fn from_code(code: &str) -> Option<Self> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .filter(|currency| currency.exponent().is_some())
            .map(Self)
    }

    /// The currencies that shops charge in today.
    pub fn list_active() -> impl Iterator<Item = Self> {
        iso_currency::Currency::iter()
            .filter(|currency| currency.flags().is_empty() && currency.exponent().is_some())
            .map(Self)
    }

    pub fn code(self) -> &'static str {
        self.0.code()
    }

    pub fn name(&self) -> &str {
        self.0.name()
    }

    pub fn decimals(self) -> u32 {
        self.0.exponent().unwrap_or_default().into()
    }

    /// Formats `amount` for display in English: `€1,289.00`, `CHF 12.50`.
    pub fn format(self, amount: Money) -> String {
        self.format_in(ENGLISH, amount)
    }

    /// Formats `amount` for display in `translator`'s language.
    pub fn format_in(self, translator: Translator, amount: Money) -> String {
        let (whole, fraction) = self.split(amount);
        let whole = format_count_in(translator, whole);
        let amount = match fraction.strip_prefix('.') {
            Some(fraction) => {
                let values = [("whole", whole), ("fraction", fraction.to_owned())];
                translate_template(translator, translatable!("{whole}.{fraction}"), &values)
            }
            None => whole,
        };
        // A symbol that many currencies share is ambiguous, so they use their code unless the language has a template.
        match (self.code(), translator(&format!("{} {{amount}}", self.code()))) {
            (_, Some(template)) => fill_template(&template, &[("amount", amount)]),
            ("USD" | "EUR" | "GBP" | "JPY" | "INR" | "KRW", _) => {
                let values = [("sign", self.0.symbol().to_string()), ("amount", amount)];
                translate_template(translator, translatable!("{sign}{amount}"), &values)
            }
            (code, _) => format!("{code}\u{a0}{amount}"),
        }
    }

    /// For a form field: `1289.00`.
    pub fn format_plain(self, amount: Money) -> String {
        let (whole, fraction) = self.split(amount);
        format!("{whole}{fraction}")
    }

    fn split(self, amount: Money) -> (i64, String) {
        let scale = 10_i64.pow(self.decimals());
        let fraction = match self.decimals() as usize {
            0 => String::new(),
            width => format!(".{:0width$}", amount.0 % scale),
        };
        (amount.0 / scale, fraction)
    }

    /// Reads `8.20`, `8,20`, `€ 1,289.50` or `1.289,50`. The error is a message for the user.
    pub fn parse(self, input: &str) -> Result<Money, String> {
        let input_upper = input.to_uppercase();
        let symbol = self.0.symbol().to_string().to_uppercase();
        let bare = [self.code(), &symbol].into_iter().fold(input_upper.trim(), |text, name| {
            text.strip_prefix(name).or_else(|| text.strip_suffix(name)).unwrap_or(text).trim()
        });
        parse_decimal(bare, self.decimals()).map(Money).map_err(|error| match error {
            NumberError::Ambiguous { whole, fraction } => format!(
                "“{}” could mean {whole}{fraction} or {whole}.{fraction}. Write it without a thousands separator.",
                input.trim()
            ),
            NumberError::TooPrecise => format!("{} has {} decimal places.", self.code(), self.decimals()),
            NumberError::NotANumber => format!("Enter an amount such as {}.", self.format_plain(Money(1990))),
        })
    }
}

#[derive(Debug, PartialEq)]
pub enum NumberError {
    NotANumber,
    TooPrecise,
    Ambiguous { whole: String, fraction: String },
}

/// Reads a non-negative number with either decimal mark, scaled by `10^decimals`.
pub fn parse_decimal(input: &str, decimals: u32) -> Result<i64, NumberError> {
    const MARKS: [char; 2] = ['.', ','];
    let is_group_separator = |c: char| c.is_whitespace() || matches!(c, '\'' | '’');
    let digits_after = |rest: &str| rest.chars().take_while(char::is_ascii_digit).count();
    // A space or an apostrophe only separates thousands: `12 50` is not 1250.
    if input.trim().split(is_group_separator).skip(1).any(|rest| digits_after(rest) != 3) {
        return Err(NumberError::NotANumber);
    }
    let text: String = input.chars().filter(|c| !is_group_separator(*c)).collect();
    if !text.contains(|c: char| c.is_ascii_digit())
        || text.contains(|c: char| !c.is_ascii_digit() && !MARKS.contains(&c))
    {
        return Err(NumberError::NotANumber);
    }
    let (mut whole, mut fraction) = text.rsplit_once(MARKS).unwrap_or((&text, ""));
    if let Some(mark) = text[whole.len()..].chars().next() {
        let may_be_thousands =
            fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') && !whole.contains(MARKS);
        if whole.contains(mark) || (may_be_thousands && decimals == 0) {
            (whole, fraction) = (&text, "");
        } else if may_be_thousands && (decimals < 3 || mark == ',') {
            return Err(NumberError::Ambiguous { whole: whole.to_owned(), fraction: fraction.to_owned() });
        }
    }
    let groups: Vec<&str> = whole.split(MARKS).collect();
    // Groups of two are Indian usage, but the last group has three digits everywhere.
    if let [first, middle @ .., last] = groups.as_slice()
        && (first.is_empty() || last.len() != 3 || middle.iter().any(|group| !(2..=3).contains(&group.len())))
    {
        return Err(NumberError::NotANumber);
    }
    let (fraction, width) = (fraction.trim_end_matches('0'), decimals as usize);
    if fraction.len() > width || (decimals == 0 && text.ends_with("000") && whole.len() < text.len()) {
        return Err(NumberError::TooPrecise);
    }
    format!("0{}{fraction:0<width$}", groups.concat()).parse().map_err(|_| NumberError::NotANumber)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parse(code: &str, input: &str) -> Result<i64, String> {
        Currency::from_code(code).unwrap().parse(input).map(|money| money.0)
    }

    #[test]
    fn ordinary_spellings_give_exact_minor_units() {
        for input in ["8.20", "8,20", "8.2", " €8.20 ", "8.20 eur", "8.2000"] {
            assert_eq!(parse("EUR", input), Ok(820), "{input}");
        }
        for input in ["1,289.50", "1.289,50", "1 289,5", "1'289.50"] {
            assert_eq!(parse("EUR", input), Ok(128_950), "{input}");
        }
        assert_eq!(parse("JPY", "¥500"), Ok(500));
        assert_eq!(parse("JPY", "1,800"), Ok(1800));
        assert_eq!(parse("KWD", "1.250"), Ok(1250));
        assert_eq!(parse("INR", "1,25,000"), Ok(12_500_000));
    }

    #[test]
    fn ambiguous_amounts_are_rejected_with_the_cause() {
        assert!(parse("EUR", "1,800").unwrap_err().contains("could mean 1800 or 1.800"));
        assert!(parse("KWD", "1,800").unwrap_err().contains("could mean"));
        assert!(parse("JPY", "5.5").unwrap_err().contains("0 decimal places"));
        assert!(parse("JPY", "1000,000").is_err());
        for input in ["", "12€50", "12 50", "12'50", "-1", "1e3", "1.2.3", "$5", "99999999999999999999"] {
            assert!(parse("EUR", input).unwrap_err().contains("Enter an amount"), "{input}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn formatted_amounts_round_trip(minor in 0..1_000_000_000_000_i64, code in "EUR|JPY|KWD|CHF") {
            let currency = Currency::from_code(&code).unwrap();
            prop_assert_eq!(currency.parse(&currency.format_plain(Money(minor))), Ok(Money(minor)));
            prop_assert_eq!(currency.parse(&currency.format(Money(minor))), Ok(Money(minor)));
        }

        #[test]
        fn no_text_panics(input in "[0-9.,' €é-]{0,24}|\\PC*") {
            prop_assert!(Currency::USD.parse(&input).map_or(true, |money| money >= Money::ZERO));
        }
    }
}
