//! The shop's name, branding, policies and defaults.

use serde::{Deserialize, Serialize};

use crate::{currency::Currency, ids::ImageId, time_zone::TimeZone};

/// Stored as JSON, so new fields need defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    pub logo: Option<ImageId>,
    pub accent: Color,
    /// The seller's legal name, address and tax number, for receipts.
    pub seller: String,
    /// Markdown.
    pub terms: String,
    pub refund_policy: String,
    /// For new sales. Empty follows the latest sale.
    pub currency: String,
    pub time_zone: String,
    /// A language's tag. Empty follows each browser.
    pub language: String,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "Doorbuster".to_owned(),
            logo: None,
            accent: Color([0xd3, 0x3d, 0x1c]),
            seller: String::new(),
            terms: String::new(),
            refund_policy: String::new(),
            currency: String::new(),
            time_zone: String::new(),
            language: String::new(),
        }
    }
}

impl Profile {
    pub fn currency(&self) -> Option<Currency> {
        Currency::from_code(&self.currency)
    }

    pub fn time_zone(&self) -> Option<TimeZone> {
        TimeZone::from_name(&self.time_zone)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Color([u8; 3]);

impl Color {
    const WHITE: Self = Self([255; 3]);
    const BLACK: Self = Self([0; 3]);

    /// Reads `d33d1c`, with or without a `#`.
    pub fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text.trim_start_matches('#')).ok().map(Self)
    }

    pub fn to_hex(self) -> String {
        hex::encode(self.0)
    }

    /// Returns the WCAG 2 contrast ratio.
    fn compute_contrast(self, other: Self) -> f64 {
        let luminance = |color: Self| {
            let [red, green, blue] = color.0.map(|part| match f64::from(part) / 255.0 {
                share @ ..=0.04045 => share / 12.92,
                share => ((share + 0.055) / 1.055).powf(2.4),
            });
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        };
        (luminance(self) / luminance(other)).max(luminance(other) / luminance(self))
    }

    /// The color of text on this one.
    pub fn choose_text_color(self) -> Self {
        if self.compute_contrast(Self::WHITE) >= 4.5 { Self::WHITE } else { Self::BLACK }
    }

    /// Mixes in the text color of `background` until the contrast ratio with `background` reaches 5.
    fn adjust_for_background(self, background: Self) -> Self {
        let mixed = |percent: u16| {
            Self([0, 1, 2].map(|channel| {
                ((u16::from(self.0[channel]) * (100 - percent)
                    + u16::from(background.choose_text_color().0[channel]) * percent)
                    / 100) as u8
            }))
        };
        (0..=100).map(mixed).find(|color| color.compute_contrast(background) >= 5.0).unwrap_or(self)
    }

    /// The custom properties that make this the accent, readable in light and dark.
    pub fn build_style_sheet(self) -> String {
        let [light, dark] = [Self([0xf0, 0xec, 0xe6]), Self([0x29, 0x27, 0x24])]
            .map(|background| self.adjust_for_background(background).to_hex());
        format!(
            ":root{{--accent:#{};--on-accent:#{};--accent-text:#{light}}}@media (prefers-color-scheme:dark){{:root{{--accent-text:#{dark}}}}}",
            self.to_hex(),
            self.choose_text_color().to_hex()
        )
    }
}
