//! What an answer other than success means, in GitHub's own words.

use http::StatusCode;
use serde_json::Value;

use super::request::{ApiResponse, Request};
use super::text::{cut, redact};
use crate::error::{Error, ErrorKind};

const MAX_REASON_BYTES: usize = 500;

impl ApiResponse {
    /// GitHub's `message`, with the details of a failed validation.
    pub fn reason(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let text = |value: &Value, key| value.get(key)?.as_str().map(String::from);
        let details = body.get("errors").and_then(Value::as_array);
        let details = details.into_iter().flatten().filter_map(|detail| {
            detail
                .as_str()
                .map(String::from)
                .or_else(|| text(detail, "message"))
                .or_else(|| {
                    Some(format!(
                        "{} {}",
                        text(detail, "field")?,
                        text(detail, "code")?
                    ))
                })
        });
        let parts: Vec<_> = text(&body, "message").into_iter().chain(details).collect();
        cut(&redact(&parts.join("; ")), MAX_REASON_BYTES).replace(char::is_control, " ")
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.status, StatusCode::NOT_FOUND | StatusCode::GONE)
    }

    pub fn is_rate_limited(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.status == StatusCode::FORBIDDEN
                && (self.header("retry-after").is_some()
                    || self.reason().to_lowercase().contains("rate limit"))
    }

    /// Whether the owner turns tokens away from a repository that anyone may read without one.
    pub fn refuses_tokens(&self) -> bool {
        self.status == StatusCode::FORBIDDEN && {
            let reason = self.reason();
            reason.contains("IP allow list") || reason.contains("SAML enforcement")
        }
    }

    pub fn error(&self, request: &Request) -> Error {
        let (kind, hint) = match self.status {
            StatusCode::UNAUTHORIZED => (
                ErrorKind::Denied,
                "check the token; for the App, check its id, its key and this machine's clock"
                    .into(),
            ),
            StatusCode::FORBIDDEN => (
                ErrorKind::Denied,
                match self.header("x-accepted-github-permissions") {
                    Some(needed) if self.reason().contains("not accessible") => format!(
                        "grant the permission {needed}; an App's installation must then approve it"
                    ),
                    _ => {
                        "check who may access the repository; `pinset doctor` checks the App".into()
                    }
                },
            ),
            StatusCode::NOT_FOUND | StatusCode::GONE => (
                ErrorKind::Input,
                "check the name; a private repository needs a token that can read it".into(),
            ),
            status if status.is_redirection() => (
                ErrorKind::Input,
                "the repository has moved; use its new name".into(),
            ),
            status if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT => (
                ErrorKind::Input,
                "mend what GitHub names, then try again".into(),
            ),
            _ => (
                ErrorKind::Trouble,
                "try again when GitHub has recovered".into(),
            ),
        };
        let mut cause = format!("GitHub answered {} to {request}", self.status.as_u16());
        let reason = self.reason();
        if !reason.is_empty() {
            cause = format!("{cause}: {reason}");
        }
        Error::new(kind, cause, hint)
    }
}
