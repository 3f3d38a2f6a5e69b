//! Translation of storefront text. The English text is the key, as in gettext.

#[cfg(feature = "ssr")]
mod language;

#[cfg(feature = "ssr")]
pub use self::language::Language;
#[cfg(feature = "ssr")]
pub(crate) use self::language::find_translation;

/// Translates a literal into the current language, and fills in each `{name}` placeholder.
#[macro_export]
macro_rules! t {
    ($text:literal) => {
        $crate::i18n::translate($text)
    };
    ($text:literal, $($name:ident = $value:expr),+ $(,)?) => {
        $crate::i18n::translate_with($text, &[$((stringify!($name), $value.to_string())),+])
    };
}

pub fn translate(english: &str) -> String {
    find_translation(english).unwrap_or_else(|| english.to_owned())
}

/// Translates `template` and fills in its placeholders from `values`.
pub fn translate_with(template: &str, values: &[(&str, String)]) -> String {
    doorbuster_domain::text::translate_template(find_translation, template, values)
}

/// Looks `english` up in the page's `translations` meta element, which holds only the messages that islands use.
#[cfg(not(feature = "ssr"))]
pub(crate) fn find_translation(english: &str) -> Option<String> {
    thread_local! {
        static TRANSLATIONS: String = leptos::prelude::document()
            .query_selector("meta[name=translations]")
            .ok()
            .and_then(|element| element?.get_attribute("content"))
            .unwrap_or_default();
    }
    TRANSLATIONS.with(|translations| {
        translations.lines().find_map(|line| line.strip_prefix(english)?.strip_prefix('\t')).map(str::to_owned)
    })
}
