//! The policy for every call: whose token, when to wait, and what may be tried again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::api::Api;
use super::app::{App, Grant};
use super::budget::Budget;
use super::etags::{Etags, Kept};
use super::request::{ApiResponse, Request};
use super::transport::Transport;
use crate::error::{Error, ErrorKind, Result};

const ATTEMPTS: u32 = 4;
/// A longer pause is left to the caller, who has better things to do than hold a worker.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const NEW_TOKEN_PAUSE: Duration = Duration::from_secs(1);
/// GitHub allows 100, for all of an installation's processes together.
const REQUESTS_AT_ONCE: usize = 16;
pub(super) const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 50;

#[derive(Clone)]
pub struct Client {
    pub(super) transport: Arc<Transport>,
    pub(super) account: Arc<Account>,
    pub(super) credential: Credential,
    /// Shared with this client's clones only.
    pub(super) lost_a_write: Arc<AtomicBool>,
}

#[derive(Clone)]
pub(super) enum Credential {
    Fixed(Option<SecretString>),
    Installation(App, Arc<Grant>),
}

/// What all clients of one installation, or of one token, share.
pub(super) struct Account {
    budget: Budget,
    etags: Etags,
    in_flight: Semaphore,
    /// Requests without a token have a quota of their own.
    anonymous_budget: Budget,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            budget: Budget::default(),
            etags: Etags::default(),
            in_flight: Semaphore::new(REQUESTS_AT_ONCE),
            anonymous_budget: Budget::default(),
        }
    }
}

/// What can be read from GitHub, and kept for the next conditional request.
pub(super) trait Readable: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Readable for T {}

enum Read<T> {
    Found { value: T, has_next_page: bool },
    Absent(Error),
}

impl Client {
    /// A client for a person's token. Public repositories need none.
    pub fn with_token(api: &Api, token: Option<SecretString>) -> Self {
        Self {
            transport: Arc::new(Transport::new(api)),
            account: Arc::default(),
            credential: Credential::Fixed(token),
            lost_a_write: Arc::default(),
        }
    }

    /// Whether a write got no clear answer. GitHub may still carry it out, minutes later.
    pub fn lost_a_write(&self) -> bool {
        self.lost_a_write.load(Ordering::Relaxed)
    }

    /// What GitHub's clock showed at a time of this machine's.
    pub fn on_its_clock(&self, time: Timestamp) -> Timestamp {
        match self.transport.clock_lead.load(Ordering::Relaxed) {
            // An answer's date is in whole seconds, and takes a moment to arrive.
            -2..=2 => time,
            lead => time
                .checked_add(SignedDuration::from_secs(lead))
                .unwrap_or(time),
        }
    }

    /// A token with time enough left on it for a long fetch.
    pub async fn git_token(&self) -> Result<Option<SecretString>> {
        match &self.credential {
            Credential::Fixed(token) => Ok(token.clone()),
            Credential::Installation(app, grant) => grant.token(app).await.map(Some),
        }
    }

    /// The App's token is narrowed to one repository.
    pub fn is_app(&self) -> bool {
        matches!(self.credential, Credential::Installation(..))
    }

    pub(super) fn app(&self) -> Result<&App> {
        match &self.credential {
            Credential::Installation(app, _) => Ok(app),
            Credential::Fixed(_) => Err(Error::bug("only the App has checks, comments and issues")),
        }
    }

    pub(super) async fn get<T: Readable>(&self, request: Request) -> Result<T> {
        match self.read(&request).await? {
            Read::Found { value, .. } => Ok(value),
            Read::Absent(error) => Err(error),
        }
    }

    pub(super) async fn find<T: Readable>(&self, request: Request) -> Result<Option<T>> {
        match self.read(&request).await? {
            Read::Found { value, .. } => Ok(Some(value)),
            Read::Absent(_) => Ok(None),
        }
    }

    /// The whole of a list. One too long to read is an error, since a part proves no absence.
    pub(super) async fn list<P, T>(
        &self,
        request: Request,
        items: fn(P) -> Vec<T>,
    ) -> Result<Vec<T>>
    where
        P: Readable,
    {
        match self.pages(&request, MAX_PAGES, items).await? {
            (all, true) => Ok(all),
            (_, false) => Err(Error::input(
                format!("{request} lists over {} items", MAX_PAGES * PAGE_SIZE),
                "close or delete some of them",
            )),
        }
    }

    /// Up to `limit` pages of a list, and whether they are all of it.
    pub(super) async fn pages<P: Readable, T>(
        &self,
        request: &Request,
        limit: usize,
        items: fn(P) -> Vec<T>,
    ) -> Result<(Vec<T>, bool)> {
        let mut all = Vec::new();
        for number in 1..=limit {
            let (page, is_last) = self.page(request, number, items).await?;
            all.extend(page);
            if is_last {
                return Ok((all, true));
            }
        }
        Ok((all, false))
    }

    /// One page of a list, counted from 1, and whether it is the last.
    pub(super) async fn page<P: Readable, T>(
        &self,
        request: &Request,
        number: usize,
        items: fn(P) -> Vec<T>,
    ) -> Result<(Vec<T>, bool)> {
        let page = request.clone().query("per_page", PAGE_SIZE);
        let (page, has_next_page) = match self.read(&page.query("page", number)).await? {
            Read::Found {
                value,
                has_next_page,
            } => (items(value), has_next_page),
            Read::Absent(error) => return Err(error),
        };
        // A full page keeps its ETag when a page is added after it, so its link can be stale.
        let is_last = !has_next_page && page.len() < PAGE_SIZE;
        Ok((page, is_last))
    }

    async fn read<T: Readable>(&self, request: &Request) -> Result<Read<T>> {
        let url = request.url(&self.transport.api.root);
        // What is kept has only the fields of `T`, so it is of no use to a reader of another type.
        let key = format!("{url} {}", std::any::type_name::<T>());
        let kept = self.account.etags.get(&key);
        let etag = kept.as_ref().map(|kept| kept.etag.as_str());
        let mut answer = self.repeat(request, etag).await?;
        if answer.refuses_tokens() {
            answer = self.read_anonymously(request, etag, &answer).await?;
        }
        if let Some(kept) = kept.filter(|_| answer.status == StatusCode::NOT_MODIFIED) {
            answer.body = kept.json;
            return Ok(Read::Found {
                value: answer.json(request)?,
                has_next_page: kept.has_next_page,
            });
        }
        if answer.is_absent() {
            return Ok(Read::Absent(answer.error(request)));
        }
        let value = answer.success(request)?;
        let has_next_page = answer.next_page().is_some();
        if let (Some(etag), Ok(json)) = (answer.header("etag"), serde_json::to_vec(&value)) {
            let (etag, json) = (etag.into(), json.into_boxed_slice().into());
            let kept = Kept {
                etag,
                json,
                has_next_page,
            };
            self.account.etags.keep(&key, kept);
        }
        Ok(Read::Found {
            value,
            has_next_page,
        })
    }

    async fn read_anonymously(
        &self,
        request: &Request,
        etag: Option<&str>,
        refusal: &ApiResponse,
    ) -> Result<ApiResponse> {
        let answer = retrying(|| self.send_as(None, request, etag)).await?;
        // A private repository looks absent to a stranger, so only a public one can say that
        // something in it is.
        if answer.is_absent() {
            let Some(repository) = request.repository() else {
                return Err(refusal.error(request));
            };
            let seen = retrying(|| self.send_as(None, &repository, None)).await?;
            if !seen.status.is_success() {
                return Err(refusal.error(request));
            }
        }
        Ok(answer)
    }

    /// Sends a request that does no harm if it takes effect twice.
    pub(super) async fn repeat(
        &self,
        request: &Request,
        etag: Option<&str>,
    ) -> Result<ApiResponse> {
        retrying(|| self.send(request, etag)).await
    }

    /// Sends a write that must take effect once. After a failure that leaves its fate unknown,
    /// `look` searches for its result, and only if there is none is it sent again.
    pub(super) async fn write_once<T, Look>(
        &self,
        request: &Request,
        look: impl Fn() -> Look,
    ) -> Result<T>
    where
        T: DeserializeOwned,
        Look: Future<Output = Result<Option<T>>>,
    {
        let mut attempt = 1;
        loop {
            let error = match self.send(request, None).await {
                Ok(answer) => return answer.success(request),
                Err(error) if is_passing(&error) => error,
                Err(error) => return Err(error),
            };
            back_off(attempt, &error).await;
            match look().await? {
                Some(done) => return Ok(done),
                None if attempt == ATTEMPTS => return Err(error),
                None => attempt += 1,
            }
        }
    }

    /// One try. A token that GitHub refuses is sent again while it is new, and then replaced.
    async fn send(&self, request: &Request, etag: Option<&str>) -> Result<ApiResponse> {
        let (app, grant) = match &self.credential {
            Credential::Fixed(token) => return self.send_as(token.as_ref(), request, etag).await,
            Credential::Installation(app, grant) => (app, grant),
        };
        let (mut token, mut is_replacement) = (grant.token(app).await?, false);
        loop {
            let answer = self.send_as(Some(&token), request, etag).await?;
            if answer.status != StatusCode::UNAUTHORIZED {
                return Ok(answer);
            }
            if grant.is_new(&token).await {
                sleep(NEW_TOKEN_PAUSE).await;
            } else if is_replacement {
                return Ok(answer);
            } else {
                grant.discard(&token).await;
                (token, is_replacement) = (grant.token(app).await?, true);
            }
        }
    }

    /// Sends within the rate limits. A request that they refuse was not carried out, so even a
    /// write can wait and go again.
    async fn send_as(
        &self,
        token: Option<&SecretString>,
        request: &Request,
        etag: Option<&str>,
    ) -> Result<ApiResponse> {
        let account = &self.account;
        let budget = token.map_or(&account.anonymous_budget, |_| &account.budget);
        let mut refusals = 0;
        loop {
            let mut wait = budget.pause(Instant::now());
            if wait > LONGEST_WAIT || refusals == ATTEMPTS {
                return Err(rate_limited(request, wait, token.is_some()));
            }
            let (is_read, interval) = (
                request.method == Method::GET,
                self.transport.api.write_interval,
            );
            wait = wait.max(budget.book_points(is_read, 60 * interval, Instant::now()));
            if !is_read && request.repository().is_some() {
                wait = wait.max(budget.book_write(interval, Instant::now()));
            }
            if !wait.is_zero() {
                sleep(wait).await;
            }
            let _turn = account.in_flight.acquire().await;
            let sent = self.transport.send(request, token, etag).await;
            let is_clear = sent
                .as_ref()
                .is_ok_and(|answer| !answer.status.is_server_error());
            if request.method != Method::GET && !is_clear {
                self.lost_a_write.store(true, Ordering::Relaxed);
            }
            let answer = sent?;
            tracing::debug!(%request, status = answer.status.as_u16(), "GitHub answered");
            budget.record(&answer, Instant::now(), Timestamp::now().as_second());
            if answer.status.is_server_error() {
                return Err(answer.error(request));
            }
            if !answer.is_rate_limited() {
                return Ok(answer);
            }
            refusals += 1;
        }
    }
}

async fn retrying<Try>(send: impl Fn() -> Try) -> Result<ApiResponse>
where
    Try: Future<Output = Result<ApiResponse>>,
{
    for attempt in 1..ATTEMPTS {
        match send().await {
            Err(error) if is_passing(&error) => back_off(attempt, &error).await,
            settled => return settled,
        }
    }
    send().await
}

fn is_passing(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Trouble | ErrorKind::TimedOut)
}

async fn back_off(attempt: u32, error: &Error) {
    tracing::warn!(attempt, cause = error.cause, "a request to GitHub failed");
    let millis = 100 << attempt;
    sleep(Duration::from_millis(fastrand::u64(millis / 2..millis))).await;
}

fn rate_limited(request: &Request, wait: Duration, has_token: bool) -> Error {
    let wait = Duration::from_secs(wait.as_secs() + 1);
    let time = humantime::format_duration(wait);
    let hint = if has_token {
        format!("try again in {time}")
    } else {
        format!("try again in {time}, or set GH_TOKEN: without a token the limit is 60 an hour")
    };
    let cause = format!("GitHub's rate limit stopped {request}");
    Error::new(ErrorKind::RateLimited(wait), cause, hint)
}
