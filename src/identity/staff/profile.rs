//! Validates and saves the shop's profile.

use doorbuster_domain::{amounts::format_count, error::FieldError, profile::Profile, role::Role};

use super::{operator::Operator, service::Staff};
use crate::infra::{
    error::{Error, Result},
    shop_settings::SettingsChange,
};

impl Staff {
    pub async fn save_profile(&self, operator: &Operator, profile: &Profile) -> Result<()> {
        operator.require_role(Role::Owner)?;
        Error::check_fields(validate_profile(profile))?;
        let change = SettingsChange::SaveProfile(profile);
        self.settings.commit_change(change, &operator.name, "Changed the shop's settings").await
    }
}

fn validate_profile(profile: &Profile) -> Vec<FieldError> {
    let length_limits = [
        ("name", &profile.name, 100),
        ("seller", &profile.seller, 1000),
        ("terms", &profile.terms, 100_000),
        ("refund_policy", &profile.refund_policy, 100_000),
    ];
    let mut errors = Vec::new();
    for (field, text, max_chars) in length_limits {
        if text.chars().count() > max_chars {
            errors.push(FieldError::new(field, format!("Keep this to {} characters.", format_count(max_chars as i64))));
        }
    }
    if profile.name.is_empty() || profile.name.contains(char::is_control) {
        errors.push(FieldError::new("name", "Give the shop a name of one line."));
    }
    errors
}
