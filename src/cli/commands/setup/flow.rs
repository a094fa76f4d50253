//! GitHub's manifest flow: a local page posts the manifest to GitHub, which sends the browser back
//! with a code to exchange for the App's credentials. The routes live only until then.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::credentials::{Credentials, Folder, RULESET, SECRET, SHELL};
use crate::cli::terminal;
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Api, AppManifest, Client, Registered};

/// GitHub's limit on the whole flow.
const TIME_LIMIT: Duration = Duration::from_secs(3600);
/// For the last page to reach the browser, which may hold idle connections for much longer.
const FAREWELL: Duration = Duration::from_secs(1);

pub struct SetupPlan {
    pub manifest: AppManifest,
    pub org: Option<String>,
    /// Without a final slash.
    pub public_url: String,
    pub address: SocketAddr,
    pub folder: Folder,
    pub api: Api,
}

pub struct SetupStep {
    pub what: &'static str,
    /// An address to open, or a command to run.
    pub how: String,
}

struct Flow {
    plan: SetupPlan,
    /// Known only to this terminal and the browser that it was pasted into.
    state: String,
    address: SocketAddr,
    outcome: Mutex<Option<Result<Vec<SetupStep>>>>,
    ended: CancellationToken,
}

#[derive(Template)]
#[template(path = "setup/page.html")]
enum Page<'a> {
    #[template(block = "start")]
    Start {
        plan: &'a SetupPlan,
        action: String,
        manifest: String,
    },
    #[template(block = "done")]
    Done { steps: &'a [SetupStep] },
    #[template(block = "failed")]
    Failed { error: &'a Error },
}

/// Serves the flow until the App is registered and saved, and returns what is left to do.
pub async fn run(plan: SetupPlan) -> Result<Vec<SetupStep>> {
    let cannot_listen = |error| {
        Error::trouble(
            format!("cannot listen on {}: {error}", plan.address),
            "give another --port",
        )
    };
    let listener = TcpListener::bind(plan.address)
        .await
        .map_err(cannot_listen)?;
    let flow = Arc::new(Flow {
        address: listener.local_addr().map_err(cannot_listen)?,
        plan,
        state: random_hex()?,
        outcome: Mutex::default(),
        ended: CancellationToken::new(),
    });
    let routes = Router::new()
        .route("/", get(start))
        .route("/registered", get(registered))
        .with_state(flow.clone());
    let server =
        axum::serve(listener, routes).with_graceful_shutdown(flow.ended.clone().cancelled_owned());
    let server = tokio::spawn(server.into_future());
    terminal::print(&format!(
        "Open this address in a browser that is signed in to GitHub:\n\n    http://{}/?state={}\n",
        flow.address, flow.state
    ))?;

    if timeout(TIME_LIMIT, flow.ended.cancelled()).await.is_ok() {
        let _sent_or_abandoned = timeout(FAREWELL, server).await;
    }
    let too_late = "the App was not registered within an hour";
    let outcome = flow.outcome.lock().await.take();
    outcome.unwrap_or_else(|| {
        Err(Error::new(
            ErrorKind::TimedOut,
            too_late,
            "run `pinset setup` again",
        ))
    })
}

type Parameters = Query<HashMap<String, String>>;

async fn start(State(flow): State<Arc<Flow>>, Query(query): Parameters) -> Response {
    if !flow.admits(&query) {
        return stranger();
    }
    let plan = &flow.plan;
    let mut manifest = json!(plan.manifest);
    if let Some(fields) = manifest.as_object_mut() {
        let webhook = json!({"url": format!("{}/webhook", plan.public_url)});
        let back = format!("http://{}/registered", flow.address);
        fields.insert("url".into(), json!(plan.public_url));
        fields.insert("hook_attributes".into(), webhook);
        fields.insert("redirect_url".into(), json!(back));
    }
    let owner = plan.org.as_ref().map(|org| format!("/organizations/{org}"));
    let action = format!(
        "{}{}/settings/apps/new?state={}",
        plan.api.web_root().as_str().trim_end_matches('/'),
        owner.unwrap_or_default(),
        flow.state
    );
    show(
        StatusCode::OK,
        &Page::Start {
            plan,
            action,
            manifest: manifest.to_string(),
        },
    )
}

async fn registered(State(flow): State<Arc<Flow>>, Query(query): Parameters) -> Response {
    let Some(code) = query.get("code").cloned().filter(|_| flow.admits(&query)) else {
        return stranger();
    };
    // In a task of its own: a closed tab must not drop the only copy of the key.
    let exchange = tokio::spawn(async move { flow.finish(&code).await });
    exchange
        .await
        .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

impl Flow {
    fn admits(&self, query: &HashMap<String, String>) -> bool {
        // Digests are compared, so that the time taken says nothing about the state.
        query
            .get("state")
            .is_some_and(|state| Sha256::digest(state) == Sha256::digest(&self.state))
    }

    async fn finish(&self, code: &str) -> Response {
        let mut outcome = self.outcome.lock().await;
        let outcome = match &mut *outcome {
            Some(earlier) => earlier,
            first => match Client::with_token(&self.plan.api, None)
                .register_app(code)
                .await
            {
                Ok(app) => first.insert(self.save(&app)),
                // The code may still be good, so the flow stays open for a reload.
                Err(error) => {
                    let hint = "reload the page to try again; if the App is already in GitHub's \
                                settings and this persists, delete it there and start over";
                    let error = Error {
                        hint: hint.into(),
                        ..error
                    };
                    terminal::print_error(&error);
                    return show(StatusCode::BAD_GATEWAY, &Page::Failed { error: &error });
                }
            },
        };
        self.ended.cancel();
        match outcome {
            Ok(steps) => show(StatusCode::OK, &Page::Done { steps }),
            Err(error) => show(StatusCode::INTERNAL_SERVER_ERROR, &Page::Failed { error }),
        }
    }

    fn save(&self, app: &Registered) -> Result<Vec<SetupStep>> {
        let SetupPlan {
            folder,
            api,
            public_url,
            ..
        } = &self.plan;
        let webhook_secret = &app.webhook_secret.clone().map_or_else(random_hex, Ok)?;
        let credentials = Credentials {
            id: app.id,
            key: &app.pem,
            webhook_secret,
            public_url,
            api,
        };
        // GitHub hands out the key only once, so a second place is tried.
        let save_in_spare = |_| {
            let spare = folder.spare(app.id)?;
            spare.save(&credentials).map(|()| Some(spare))
        };
        let spare = folder
            .save(&credentials)
            .map(|()| None)
            .or_else(save_in_spare);
        let spare = spare.map_err(|error| Error {
            hint: format!(
                "the App exists, but its key is lost: delete {} and start over",
                app.html_url
            ),
            ..error
        })?;
        let folder = spare.as_ref().unwrap_or(folder);
        let with_settings = |command| format!(". {} && pinset {command}", folder.quoted(SHELL));
        let paste_secret = app.webhook_secret.is_none().then(|| SetupStep {
            what: "GitHub set no webhook secret. Paste this one into the App's settings:",
            how: format!("cat {}", folder.quoted(SECRET)),
        });
        let steps = [
            ("Start the server:", with_settings("serve")),
            (
                "Install the App on your fork:",
                format!("{}/installations/new", app.html_url),
            ),
            (
                "Require the pinset check on the fork's default branch. Put in the fork's name:",
                format!(
                    "gh api repos/OWNER/REPO/rulesets --input {}",
                    folder.quoted(RULESET)
                ),
            ),
            ("Check the installation:", with_settings("doctor")),
        ];
        Ok(paste_secret
            .into_iter()
            .chain(steps.map(|(what, how)| SetupStep { what, how }))
            .collect())
    }
}

fn stranger() -> Response {
    let error = Error::input(
        "this address is not from the running `pinset setup`",
        "open the whole address that it printed",
    );
    show(StatusCode::FORBIDDEN, &Page::Failed { error: &error })
}

fn show(status: StatusCode, page: &Page) -> Response {
    #[derive(Template)]
    #[template(path = "setup/frame.html")]
    struct Frame<'a> {
        page: &'a Page<'a>,
    }
    let policy =
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::REFERRER_POLICY, "strict-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    match (Frame { page }).render() {
        Ok(html) => (status, headers, Html(html)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn random_hex() -> Result<String> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::trouble(format!("cannot get random bytes: {error}"), "try again")
    })?;
    Ok(hex::encode(bytes))
}
