//! What happens to every request: logging, faults, rate limits and ETags.

use std::io::Write;
use std::sync::atomic::Ordering;

use axum::body::{Body, Bytes};
use axum::extract::{self, Request};
use axum::response::Response;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::faults::Fault;
use super::state::{Caller, Logged, State};
use super::{Shared, git_http, manifest, rest};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub fn json(status: u16, value: &Value) -> Self {
        let body = value.to_string().into_bytes();
        Self {
            body,
            ..Self::empty(status)
        }
        .header("content-type", "application/json; charset=utf-8")
    }

    pub fn html(page: &str) -> Self {
        Self {
            body: page.into(),
            ..Self::empty(200)
        }
        .header("content-type", "text/html; charset=utf-8")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(
            status,
            &json!({"message": message, "documentation_url": "https://docs.github.com/rest"}),
        )
    }

    pub fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    fn timed_out() -> Self {
        Self::error(504, "We couldn't respond in time.")
    }

    fn compressed(mut self) -> Self {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&self.body).unwrap();
        self.body = gzip.finish().unwrap();
        self.header("content-encoding", "gzip")
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }
}

pub(super) async fn handle(
    extract::State(shared): extract::State<Shared>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return Response::default();
    };
    let target = head.uri.to_string();
    let api_path = target.strip_prefix("/api/v3");
    let mut entry = Logged {
        method: head.method.to_string(),
        path: api_path.unwrap_or(&target).into(),
        headers: head.headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        caller: Caller::Anonymous,
        status: 0,
        charged: false,
        answer: Value::Null,
    };
    let gate = shared.lock().faults.gate(&entry);
    if let Some(gate) = gate {
        gate.waiting.fetch_add(1, Ordering::SeqCst);
        gate.open.cancelled().await;
    }
    let (caller, fault) = {
        let mut state = shared.lock();
        state.notice_pushes();
        (
            state.authenticate(&entry.headers),
            state.faults.draw(&entry),
        )
    };
    entry.caller = caller.clone().unwrap_or(Caller::Anonymous);
    let reply = match fault {
        Some(Fault::Status(status)) => Some(Reply::error(status, "The stand-in was told to fail")),
        Some(Fault::Says(status, message)) => Some(Reply::error(status, message)),
        Some(Fault::RateLimit(status, seconds)) => {
            let reply = Reply::error(status, "You have exceeded a secondary rate limit.");
            Some(
                seconds
                    .into_iter()
                    .fold(reply, |reply, wait| reply.header("retry-after", wait)),
            )
        }
        Some(Fault::Garbage) => Some(Reply::html("<html>Please sign in to the network</html>")),
        Some(Fault::Hang) => None,
        Some(late @ (Fault::Late504 | Fault::LateHang)) => {
            if entry.is_write() && caller.is_some() {
                shared.lock().faults.late.push(entry.clone());
            }
            (late == Fault::Late504).then(Reply::timed_out)
        }
        Some(Fault::DoneBut504 | Fault::DoneButHang | Fault::CutAfter(_)) | None => {
            let mut reply = carry_out(
                &shared,
                &mut entry,
                api_path.is_some(),
                caller.is_some(),
                body,
            )
            .await;
            match fault {
                Some(Fault::DoneBut504) => Some(Reply::timed_out()),
                Some(Fault::CutAfter(mark)) => {
                    if let Some(start) = memchr::memmem::find(&reply.body, mark.as_bytes()) {
                        reply.body.truncate(start + mark.len());
                    }
                    Some(reply)
                }
                Some(_) => None,
                None => Some(reply),
            }
        }
    };
    let compresses = api_path.is_some() && entry.accepts_gzip();
    shared.lock().record(entry, reply.as_ref());
    let Some(mut reply) = reply else {
        return std::future::pending().await;
    };
    if compresses && !reply.body.is_empty() {
        reply = reply.compressed();
    }
    let date = Timestamp::now() + shared.lock().clock_lead;
    let response = Response::builder()
        .status(reply.status)
        .header("date", date.strftime("%a, %d %b %Y %T GMT").to_string());
    let response = reply
        .headers
        .into_iter()
        .fold(response, |r, (name, value)| r.header(name, value));
    response.body(Body::from(reply.body)).unwrap()
}

async fn carry_out(
    shared: &Shared,
    entry: &mut Logged,
    is_api: bool,
    is_known: bool,
    body: Bytes,
) -> Reply {
    if !is_known {
        Reply::error(401, "Bad credentials")
    } else if is_api {
        shared.lock().answer_api(entry)
    } else if entry.path.contains(".git/") {
        git_http::serve(shared, entry, body).await
    } else {
        manifest::serve(&mut shared.lock(), entry, &body)
    }
}

impl State {
    fn record(&mut self, mut entry: Logged, reply: Option<&Reply>) {
        if let Some(reply) = reply {
            entry.status = reply.status;
            if self.keep_answers {
                entry.answer = serde_json::from_slice(&reply.body).unwrap_or_default();
            }
        }
        self.log.push(entry);
    }

    fn answer_api(&mut self, request: &mut Logged) -> Reply {
        if !request.headers.contains_key("user-agent") {
            return Reply::error(403, "Please make sure your request has a User-Agent header");
        }
        self.rate_limit
            .take_if(|(_, reset)| *reset <= Timestamp::now());
        let is_metered = request.caller != Caller::App;
        let mut reply = if is_metered && matches!(self.rate_limit, Some((0, _))) {
            Reply::error(403, "API rate limit exceeded")
        } else {
            let reply = rest::route(self, request).unwrap_or_else(|refusal| refusal);
            let reply = conditional(request, reply);
            let is_free = reply.status == 304 && request.caller != Caller::Anonymous;
            request.charged = is_metered && !is_free;
            reply
        };
        // Without a limit it sends none of these, like an Enterprise Server.
        if let Some((remaining, reset)) = self.rate_limit.as_mut().filter(|_| is_metered) {
            *remaining -= u64::from(request.charged);
            reply = reply
                .header("x-ratelimit-remaining", remaining)
                .header("x-ratelimit-reset", reset.as_second() + 1);
        }
        reply
    }
}

fn conditional(request: &Logged, reply: Reply) -> Reply {
    if request.method != "GET" || reply.status != 200 {
        return reply;
    }
    // An ETag belongs to the token that got it.
    let token = request.headers.get("authorization");
    let etag = format!(
        r#"W/"{:x}-{:x}-{}""#,
        crc32fast::hash(token.map_or(&[], |token| token.as_bytes())),
        crc32fast::hash(&reply.body),
        reply.body.len()
    );
    let unchanged = request
        .headers
        .get("if-none-match")
        .is_some_and(|sent| *sent == etag);
    if unchanged { Reply::empty(304) } else { reply }.header("etag", etag)
}
