//! Message templates. The English text is the translation key, as in gettext; the catalogs are in the `app` crate.

/// Returns the translation of an English template, or `None` to use the English.
pub type Translator = fn(&str) -> Option<String>;

pub const ENGLISH: Translator = |_| None;

/// Marks a string literal that is translated where it is displayed, so that the catalog test finds it.
#[macro_export]
macro_rules! translatable {
    ($text:literal) => {
        $text
    };
}

/// Replaces each `{name}` in `template` with its value. It makes one pass, so braces in a value stay literal.
pub fn fill_template(template: &str, values: &[(&str, String)]) -> String {
    let mut parts = template.split('{');
    let mut output = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}').unwrap_or(("", part));
        output.extend(values.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str()));
        output.push_str(rest);
    }
    output
}

/// Translates `template` and fills in its placeholders.
pub fn translate_template(translator: Translator, template: &str, values: &[(&str, String)]) -> String {
    fill_template(translator(template).as_deref().unwrap_or(template), values)
}

/// Returns the first `max_chars` characters of `text`.
pub fn truncate_chars(text: &str, max_chars: usize) -> &str {
    text.char_indices().nth(max_chars).map_or(text, |(end, _)| &text[..end])
}
