//! The catalogs in `app/locales`. Each `.po` file there adds a language, with no change to the code.

use std::{collections::HashMap, sync::LazyLock};

use doorbuster_domain::profile::Profile;

static CATALOG_FILES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/locales");

/// English is at index 0.
static CATALOGS: LazyLock<Vec<Catalog>> = LazyLock::new(|| {
    let english = Catalog { tag: "en", ..Catalog::default() };
    [english].into_iter().chain(CATALOG_FILES.files().filter_map(Catalog::parse)).collect()
});

tokio::task_local! {
    static CURRENT_LANGUAGE: Language;
}

#[derive(Default)]
struct Catalog {
    tag: &'static str,
    translations: HashMap<String, String>,
    /// One line for each message with a `#. browser` comment: the English text, a tab and the translation.
    island_translations: String,
}

impl Catalog {
    fn parse(file: &'static include_dir::File) -> Option<Self> {
        let mut catalog = Self { tag: file.path().file_stem()?.to_str()?, ..Self::default() };
        for message in polib::po_file::parse_from_reader(file.contents()).ok()?.messages() {
            let Some(translation) = message.msgstr().ok().filter(|text| !text.is_empty()) else { continue };
            if message.extracted_comments().contains("browser") {
                catalog.island_translations += &format!("{}\t{translation}\n", message.msgid());
            }
            catalog.translations.insert(message.msgid().to_owned(), translation.to_owned());
        }
        Some(catalog)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Language(usize);

impl Language {
    pub const ENGLISH: Self = Self(0);

    pub fn list_all() -> impl Iterator<Item = Self> {
        (0..CATALOGS.len()).map(Self)
    }

    /// Returns the language with this `tag`, or else one with the same primary subtag.
    pub fn from_tag(tag: &str) -> Option<Self> {
        fn get_primary_subtag(tag: &str) -> &str {
            tag.split('-').next().unwrap_or_default()
        }
        Self::list_all().find(|language| language.tag().eq_ignore_ascii_case(tag)).or_else(|| {
            let primary_subtag = get_primary_subtag(tag);
            Self::list_all().find(|language| get_primary_subtag(language.tag()).eq_ignore_ascii_case(primary_subtag))
        })
    }

    /// Returns the shop's language if `profile` sets one, or else the first supported one of `preferred_tags`.
    pub fn negotiate<'a>(profile: &Profile, preferred_tags: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_tag(&profile.language)
            .or_else(|| preferred_tags.into_iter().find_map(Self::from_tag))
            .unwrap_or_default()
    }

    /// Returns the language of the enclosing [`Self::with_locale`] or [`Self::scope`], or else English.
    pub fn current() -> Self {
        CURRENT_LANGUAGE.try_with(|language| *language).unwrap_or_default()
    }

    /// Runs `operation` with this as the current language of text, numbers and dates.
    pub fn with_locale<Output>(self, operation: impl FnOnce() -> Output) -> Output {
        CURRENT_LANGUAGE.sync_scope(self, operation)
    }

    /// Like [`Self::with_locale`], for a future.
    pub fn scope<Output>(self, future: impl Future<Output = Output>) -> impl Future<Output = Output> {
        CURRENT_LANGUAGE.scope(self, future)
    }

    pub fn tag(self) -> &'static str {
        CATALOGS[self.0].tag
    }

    /// The language's name for itself.
    pub fn native_name(self) -> String {
        self.with_locale(|| crate::t!("English"))
    }

    pub fn island_translations(self) -> &'static str {
        &CATALOGS[self.0].island_translations
    }
}

pub(crate) fn find_translation(english: &str) -> Option<String> {
    CATALOGS[Language::current().0].translations.get(english).cloned()
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, path::Path};

    use super::*;

    /// Paths whose messages are part of the browser bundle.
    const BROWSER_PATHS: [&str; 4] =
        ["src/islands", "src/presentation/mod.rs", "../domain/src/rejection.rs", "../domain/src/amounts.rs"];

    /// Adds each marked literal below `directory` to `messages`, with whether the browser needs it.
    fn collect_messages(directory: &Path, messages: &mut BTreeSet<(String, bool)>) {
        for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                collect_messages(&path, messages);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let source = std::fs::read_to_string(&path).unwrap();
                let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
                let is_in_browser = BROWSER_PATHS.iter().any(|prefix| path.starts_with(prefix));
                for (offset, marker) in source.match_indices("t!(").chain(source.match_indices("translatable!(")) {
                    let is_name_suffix = source[..offset].ends_with(|c: char| c.is_alphanumeric() || c == '_');
                    let literal = source[offset + marker.len()..].trim_start().strip_prefix('"');
                    if let Some(literal) = literal.filter(|_| !is_name_suffix) {
                        messages.insert((literal.split('"').next().unwrap().to_owned(), is_in_browser));
                    }
                }
            }
        }
    }

    fn list_placeholders(text: &str) -> BTreeSet<&str> {
        text.split('{').skip(1).map(|rest| rest.split('}').next().unwrap()).collect()
    }

    #[test]
    fn every_catalog_has_every_message_with_its_placeholders() {
        let mut messages = BTreeSet::new();
        for directory in ["src", "../domain/src", "../src"] {
            collect_messages(Path::new(directory), &mut messages);
        }
        assert!(messages.len() > 100 && CATALOGS.len() == CATALOG_FILES.files().count() + 1);
        assert!(messages.contains(&("Sorry, this is sold out.".to_owned(), true)));
        for catalog in &CATALOGS[1..] {
            let is_translated = |(english, is_in_browser): &&(String, bool)| {
                let translation = catalog.translations.get(english);
                translation.is_some_and(|translation| list_placeholders(translation) == list_placeholders(english))
                    && (!is_in_browser || catalog.island_translations.contains(&format!("{english}\t")))
            };
            let missing: Vec<_> = messages.iter().filter(|message| !is_translated(message)).collect();
            assert!(
                missing.is_empty(),
                "{} lacks these messages (true: needs a `#. browser` comment): {missing:#?}",
                catalog.tag
            );
        }
    }

    #[test]
    fn braces_in_a_value_stay_literal() {
        assert_eq!(crate::t!("{a} and {b}", a = "{b}", b = "{a}"), "{b} and {a}");
    }
}
