//! What all pages share: the style sheet, the script, the headers and the answer for no page.

use std::sync::LazyLock;

use askama::Template;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::report::fill;

pub const STYLE: &str = include_str!("../../../templates/pages/style.css");
pub const SCRIPT: &str = include_str!("../../../templates/pages/page.js");
pub const MINUTE: &str = "%Y-%m-%d %H:%M UTC";

/// Nothing may load or run but the style sheet and the script inside the page, and its empty icon.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
});

pub async fn guard(mut response: Response) -> Response {
    for (name, value) in [
        ("content-security-policy", POLICY.as_str()),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
        ("x-content-type-options", "nosniff"),
        ("x-robots-tag", "noindex, nofollow"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

pub type PageResult = Result<Response, NoPage>;

pub fn show(page: &impl Template) -> PageResult {
    Ok(Html(fill(page)?).into_response())
}

pub enum NoPage {
    /// The same answer for what never was, what has been pruned, and what is private.
    Unknown,
    Trouble(Error),
}

impl From<Error> for NoPage {
    fn from(error: Error) -> Self {
        Self::Trouble(error)
    }
}

#[derive(Template)]
#[template(path = "pages/missing.html")]
struct MissingPage {
    is_unknown: bool,
}

impl IntoResponse for NoPage {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Unknown => StatusCode::NOT_FOUND,
            Self::Trouble(error) => {
                tracing::error!(%error, "cannot show a page");
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let is_unknown = matches!(self, Self::Unknown);
        let page = MissingPage { is_unknown }.render();
        (status, Html(page.unwrap_or_default())).into_response()
    }
}
