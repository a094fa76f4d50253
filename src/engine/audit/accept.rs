//! Findings that the configuration accepts, each for one pin at one commit.

use super::rule::{self, ACCEPT, ENTRY_FORM, REPO_NOT_ALLOWED};
use super::{AuditRow, Level};
use crate::config::Accepted;
use crate::model::PinName;

/// The nightly rejects the first, and the second leaves an entry unsimulated.
const NEVER_ACCEPTED: [&str; 2] = [ENTRY_FORM.name, REPO_NOT_ALLOWED.name];

/// Turns accepted rows into notices, and warns of tables that could never accept anything.
pub fn apply(accept: &[Accepted], rows: &mut Vec<AuditRow>) {
    for entry in accept {
        let about = |message: String, fix: &str| AuditRow {
            pin: Some(entry.pin.clone()),
            ..ACCEPT.row(message, fix)
        };
        let name = entry.rule.as_str();
        if NEVER_ACCEPTED.contains(&name) {
            let message = format!("the configuration accepts `{name}`, which cannot be accepted");
            rows.push(about(
                message,
                "remove that `[[accept]]` table and mend the entry",
            ));
        } else if !rule::ALL.iter().any(|rule| rule.name == name) {
            let names = rule::ALL.iter().map(|rule| rule.name);
            let nearest = names.min_by_key(|known| strsim::levenshtein(known, name));
            let message = format!("the configuration accepts `{name}`, which is not a rule");
            let fix = format!("the nearest rule is `{}`", nearest.unwrap_or_default());
            rows.push(about(message, &fix));
        } else {
            for row in rows.iter_mut().filter(|row| row.rule == name) {
                let pin = row.pin.as_ref().map(PinName::short);
                if pin == Some(entry.pin.short()) && row.sha == Some(entry.commit) {
                    row.level = Level::Notice;
                    row.accepted = Some(entry.reason.clone());
                }
            }
        }
    }
}
