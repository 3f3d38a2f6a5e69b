//! The state of a server-rendered form: its values as they were typed, and its field errors.

use std::{collections::BTreeMap, str::FromStr, sync::Arc};

use doorbuster_domain::error::FieldError;
use leptos::prelude::{provide_context, use_context};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FormState {
    values: BTreeMap<String, String>,
    #[serde(skip)]
    pub errors: Vec<FieldError>,
}

impl FormState {
    /// Returns the trimmed value of the field `name`, or an empty string.
    pub fn get(&self, name: &str) -> &str {
        self.get_untrimmed(name).trim()
    }

    pub fn get_untrimmed(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.values.insert(name.into(), value.to_string());
    }

    /// A browser submits a checkbox only if it is checked.
    pub fn set_checked(&mut self, name: &str, is_checked: bool) {
        if is_checked {
            self.set(name, "on");
        }
    }

    pub fn remove(&mut self, name: &str) -> String {
        self.values.remove(name).unwrap_or_default()
    }

    /// Returns the ids of the checked boxes that are named `prefix[id]`.
    pub fn list_checked_ids<Id: FromStr>(&self, prefix: &str) -> Vec<Id> {
        let parse_id = |name: &String| name.strip_prefix(prefix)?.strip_prefix('[')?.strip_suffix(']')?.parse().ok();
        self.values.keys().filter_map(parse_id).collect()
    }

    pub fn find_error(&self, name: &str) -> Option<&FieldError> {
        self.errors.iter().find(|error| error.field == name)
    }

    pub fn has_error(&self, name: &str) -> bool {
        self.find_error(name).is_some()
    }
}

impl<Name: Into<String>, Value: ToString> Extend<(Name, Value)> for FormState {
    fn extend<Fields: IntoIterator<Item = (Name, Value)>>(&mut self, fields: Fields) {
        for (name, value) in fields {
            self.set(name, value);
        }
    }
}

impl<Name: Into<String>, Value: ToString> FromIterator<(Name, Value)> for FormState {
    fn from_iter<Fields: IntoIterator<Item = (Name, Value)>>(fields: Fields) -> Self {
        let mut form = Self::default();
        form.extend(fields);
        form
    }
}

/// Returns the name under which the selected one of a `FieldError`'s choices is submitted.
pub fn format_choice_name(field: &str) -> String {
    format!("{field}.choice")
}

/// Makes `form` the state of the field components that are created after this call.
pub fn provide_form(form: FormState) {
    provide_context(Arc::new(form));
}

/// Returns the state that `provide_form` set, or an empty one.
pub fn use_form() -> Arc<FormState> {
    use_context().unwrap_or_default()
}
